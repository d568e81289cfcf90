/* Chooses the features of a sweep, and runs it. */
#include "embed/route/sweep.h"

#include "kernel/magnitude.h"

/* It needs one bundle with all its bags, and one scale for the bags that are only copied. */
bool sweep_includes(const feature_route *f)
{
    return f->feature->column >= 0 && whole_bundle(f) &&
           (f->feature->bags.inverse || feature_pooling(f->feature->of) != SB_POOLING_MEAN);
}

/* Only reading nearly whole rows gains anything. That rules out threads, which would have to divide
 * the columns, since any two rows may add into one bag. */
bool sweep_pays(const route *r)
{
    int64_t columns = 0;
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        const feature_route *f = &r->feature_routes[i];
        columns += sweep_includes(f) ? f->dim : 0;
    }
    return r->team.size == 1 && 4 * columns > 3 * r->features.width;
}

typedef struct sweep {
    const route *route;
    sb_matrix gradient;
    swept_list features;
    float *largest;
} sweep;

static int64_t work_to_sweep(const void *subject, int64_t item)
{
    (void)item;
    const sweep *s = subject;
    return s->gradient.rows * s->gradient.columns;
}

static void sweep_rows(const void *subject, task t)
{
    const sweep *s = subject;
    const route *r = s->route;
    float largest =
        r->context->kernels->sweep(s->gradient, task_range(t, s->gradient.rows), s->features,
                                   (float)r->features.options.gradient_scale, r->caching);
    *s->largest = larger_magnitude(*s->largest, largest);
}

/* The one thread takes the tasks in order, and lets transfers move between them. */
float sweep_run(const route *r, swept_feature *features, sb_matrix gradient)
{
    int64_t count = 0;
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        const feature_route *f = &r->feature_routes[i];
        if (!sweep_includes(f)) {
            continue;
        }
        sb_matrix bags = parcel_vectors(r->vectors->at[HOME], whole_bundle(f));
        const uint32_t *inverse = f->feature->bags.inverse;
        features[count++] = (swept_feature){f->feature->column + f->shards->columns.begin,
                                            bags.columns, inverse, bags.data};
        if (inverse) {
            memset(bags.data, 0, (size_t)(bags.rows * bags.columns) * sizeof *bags.data);
        }
    }
    float largest = 0;
    sweep s = {r, gradient, {features, count}, &largest};
    team_run(r->team, (task_list){sweep_rows, work_to_sweep, &s, 1, true});
    return largest;
}
