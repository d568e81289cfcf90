/* Moves vectors from the parcels to the lookup's output, and gradients the other way. If a feature
 * has no inverse index, its bags are the output's rows, and need no copy in between. */
#include "embed/route/home.h"

#include "embed/route/sweep.h"
#include "kernel/magnitude.h"

sb_status home_reserve(arena *memory, const route *r, home_scratch **scratch)
{
    int64_t floats = 0;
    int64_t bags = 0;
    int64_t widest = 0;
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        const feature_view *view = &r->feature_routes[i].feature->bags;
        int64_t dim = r->feature_routes[i].dim;
        floats = max64(floats, view->inverse ? view->bag_count * dim : 0);
        bags = max64(bags, view->bag_count);
        widest = max64(widest, dim);
    }
    SB_TRY(RESERVE(memory, *scratch, r->team.size));
    for (int thread = 0; thread < r->team.size; thread++) {
        SB_TRY(RESERVE_AMPLY(memory, (*scratch)[thread].vectors, floats));
        SB_TRY(RESERVE_AMPLY(memory, (*scratch)[thread].scales, bags));
        SB_TRY(RESERVE_AMPLY(memory, (*scratch)[thread].empty_bags, bags));
        SB_TRY(RESERVE(memory, (*scratch)[thread].discarded, widest));
    }
    return RESERVE(memory, (*scratch)->swept, r->feature_route_count);
}

/* One pass over the caller's matrix, which is the output or its gradient. */
typedef struct pass {
    const route *route;
    home_scratch *scratch;
    sb_matrix matrix;
    bool is_backward;
    bool follows_sweep;
} pass;

/* The columns of the feature's output, or of its gradient, that lie in this strip. */
static sb_matrix output_of_strip(const feature_route *f, const pass *p)
{
    sb_matrix whole = (p->is_backward ? feature_gradient : feature_output)(f->feature, p->matrix);
    return matrix_columns(whole, f->shards->columns.begin, f->dim);
}

static bool is_pooled_in_place(const feature_route *f)
{
    return whole_bundle(f) && whole_bundle(f)->at_owner && !f->feature->bags.inverse &&
           feature_pooling(f->feature->of) != SB_POOLING_MEAN;
}

void home_offer_output(const route *r, sb_matrix pooled)
{
    for (int64_t i = 0; i < r->feature_route_count; i++) {
        const feature_route *f = &r->feature_routes[i];
        if (is_pooled_in_place(f)) {
            whole_bundle(f)->at_owner->output = output_of_strip(f, &(pass){.matrix = pooled});
        }
    }
}

/* One task's share of a feature in a strip. It is usually a range of the bags. With an inverse
 * index any two output rows may add into one bag, so it is a range of the columns instead. */
typedef struct tile {
    const route *route;
    const kernel_set *kernels;
    const feature_route *of;
    const feature_view *view;
    range bags;
    range columns;
    sb_matrix output;    /* these two have the tile's columns, and all rows */
    sb_matrix by_bag;    /* the same as `output` if there is no inverse index */
    const float *scales; /* of the bags, or NULL */
} tile;

/* Narrow tiles are slower, so columns are split no further than there are threads. */
static int64_t work_of_feature(const void *subject, int64_t item)
{
    const route *r = ((const pass *)subject)->route;
    const feature_route *f = &r->feature_routes[item];
    int64_t work = f->feature->row_count * f->dim;
    int64_t most_tiles = min64(r->team.size, divide_up(f->dim, LINE_FLOATS));
    return f->feature->bags.inverse ? min64(work, most_tiles * r->team.grain) : work;
}

static bool has_scales(const lookup_feature *f, float of_all)
{
    return feature_pooling(f->of) == SB_POOLING_MEAN || of_all != 1;
}

/* Owners only sum. A mean is taken at home, which alone knows the length of the whole bag. */
static const float *bag_scales(const lookup_feature *f, range bags, float of_all, float *scales)
{
    bool is_mean = feature_pooling(f->of) == SB_POOLING_MEAN;
    if (!has_scales(f, of_all)) {
        return NULL;
    }
    for (int64_t bag = bags.begin; bag < bags.end; bag++) {
        scales[bag] =
            is_mean ? of_all / (float)max64(feature_bag_length(&f->bags, bag), 1) : of_all;
    }
    return scales;
}

static tile tile_of(const pass *p, task t)
{
    const feature_route *f = &p->route->feature_routes[t.item];
    const feature_view *view = &f->feature->bags;
    int64_t dim = f->dim;
    tile part = {p->route, p->route->context->kernels,     f,
                 view,     task_range(t, view->bag_count), .columns = {0, dim}};
    part.by_bag = part.output = output_of_strip(f, p);
    if (view->inverse) {
        range lines = task_range(t, divide_up(dim, LINE_FLOATS));
        part.bags = (range){0, view->bag_count};
        part.columns = (range){lines.begin * LINE_FLOATS, min64(lines.end * LINE_FLOATS, dim)};
        part.output = matrix_columns(part.output, part.columns.begin, range_size(part.columns));
        part.by_bag =
            matrix_of(p->scratch[t.thread].vectors, view->bag_count, range_size(part.columns));
    }
    float of_all = p->is_backward ? (float)p->route->features.options.gradient_scale : 1;
    part.scales = bag_scales(f->feature, part.bags, of_all, p->scratch[t.thread].scales);
    return part;
}

static sb_matrix vectors_in(const tile *part, const parcel *p)
{
    return matrix_columns(parcel_vectors(part->route->vectors->at[HOME], p), part->columns.begin,
                          range_size(part->columns));
}

/* The positions of the tile's bags in a parcel that has only some of the feature's. */
static range listed_bags(const tile *part, const parcel *p)
{
    return (range){count_below(p->bags, p->bag_count, part->bags.begin),
                   count_below(p->bags, p->bag_count, part->bags.end)};
}

static float copy_bags(const tile *part, sb_matrix to, sb_matrix from, caching how)
{
    return part->kernels->gather(matrix_rows(to, part->bags), matrix_rows(from, part->bags), NULL,
                                 part->scales ? part->scales + part->bags.begin : NULL, how);
}

static sb_matrix sum_parcels(const tile *part)
{
    const feature_route *f = part->of;
    if (whole_bundle(f)) {
        return vectors_in(part, whole_bundle(f));
    }
    matrix_clear(matrix_rows(part->by_bag, part->bags));
    for (const parcel *p = f->bundles.items; p < parcels_end(f->bundles); p++) {
        range listed = listed_bags(part, p);
        part->kernels->scatter_add(part->by_bag, matrix_rows(vectors_in(part, p), listed),
                                   p->bags + listed.begin);
    }
    return part->by_bag;
}

static int64_t work_to_expand(const void *subject, int64_t item)
{
    return is_pooled_in_place(&((const pass *)subject)->route->feature_routes[item])
               ? 0
               : work_of_feature(subject, item);
}

static void expand_tile(const void *subject, task t)
{
    caching how = ((const pass *)subject)->route->caching;
    tile part = tile_of(subject, t);
    sb_matrix bags = sum_parcels(&part);
    if (part.view->inverse) {
        part.kernels->gather(part.output, bags, part.view->inverse, part.scales, how);
    } else if (bags.data != part.output.data) {
        copy_bags(&part, part.output, bags, how);
    } else if (part.scales) {
        copy_bags(&part, bags, bags, CACHED);
    }
}

void home_expand(const route *r, home_scratch *scratch, sb_matrix pooled)
{
    team_run(r->team,
             (task_list){expand_tile, work_to_expand, &(pass){r, scratch, .matrix = pooled},
                         r->feature_route_count, true});
}

/* The largest magnitude among the gradients of empty bags. They are in no parcel, but must be
 * finite like any other. */
static float measure_empty_bags(const tile *part, const home_scratch *scratch)
{
    sb_matrix sink = {scratch->discarded, 0, part->by_bag.columns, .stride = 0};
    for (int64_t bag = part->bags.begin; bag < part->bags.end; bag++) {
        scratch->empty_bags[sink.rows] = (uint32_t)bag;
        sink.rows += feature_bag_length(part->view, bag) == 0;
    }
    return part->kernels->gather(sink, part->by_bag, scratch->empty_bags, NULL, CACHED);
}

/* Returns the largest magnitude among the tile's bags. */
static float fill_parcels(const tile *part, const home_scratch *scratch, caching how)
{
    const feature_route *f = part->of;
    if (whole_bundle(f)) {
        return copy_bags(part, vectors_in(part, whole_bundle(f)), part->by_bag, how);
    }
    float largest = part->view->has_empty_bag ? measure_empty_bags(part, scratch) : 0;
    for (const parcel *p = f->bundles.items; p < parcels_end(f->bundles); p++) {
        range listed = listed_bags(part, p);
        float copied = part->kernels->gather(matrix_rows(vectors_in(part, p), listed), part->by_bag,
                                             p->bags + listed.begin, part->scales, how);
        largest = larger_magnitude(largest, copied);
    }
    return largest;
}

static bool is_swept(const pass *p, const feature_route *f)
{
    return p->follows_sweep && sweep_includes(f);
}

/* All that a sweep leaves to do for its features is to scale their sums. */
static int64_t work_to_reduce(const void *subject, int64_t item)
{
    const pass *p = subject;
    const feature_route *f = &p->route->feature_routes[item];
    bool scales_sums = f->feature->bags.inverse &&
                       has_scales(f->feature, (float)p->route->features.options.gradient_scale);
    return !is_swept(p, f) || scales_sums ? work_of_feature(subject, item) : 0;
}

static void reduce_tile(const void *subject, task t)
{
    const pass *p = subject;
    home_scratch *own = &p->scratch[t.thread];
    tile part = tile_of(p, t);
    caching how = p->route->caching;
    if (is_swept(p, part.of)) {
        part.by_bag = vectors_in(&part, whole_bundle(part.of));
        how = CACHED;
    } else if (part.view->inverse) {
        memset(own->vectors, 0, (size_t)(part.by_bag.rows * part.by_bag.columns) * sizeof(float));
        part.kernels->scatter_add(part.by_bag, part.output, part.view->inverse);
    }
    own->largest = larger_magnitude(own->largest, fill_parcels(&part, own, how));
}

float home_reduce(const route *r, home_scratch *scratch, sb_matrix gradient)
{
    pass p = {r, scratch, gradient, true, sweep_pays(r)};
    float largest = p.follows_sweep ? sweep_run(r, scratch->swept, gradient) : 0;
    team_run(r->team, (task_list){reduce_tile, work_to_reduce, &p, r->feature_route_count, true});
    for (home_scratch *own = scratch; own < scratch + r->team.size; own++) {
        largest = larger_magnitude(largest, own->largest);
        own->largest = 0;
    }
    return largest;
}
