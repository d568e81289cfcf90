/* Computes the gradients of per-id weights at the owners, and adds them up at home. */
#include "embed/route/weight_gradients.h"

#include "base/bf16.h"

/* What an id costs besides its floats, in floats moved. */
enum { ID_WORK = 8 };

sb_status weight_gradients_reserve(arena *memory, weight_gradients *w, const route *r)
{
    exchange_reset(&w->products);
    for (side s = HOME; s <= OWNER; s++) {
        for (int64_t i = 0; i < r->parcels[s].count; i++) {
            const parcel *p = &r->parcels[s].items[i];
            exchange_claim(&w->products, s, p->peer, p->id_count);
        }
    }
    SB_TRY(exchange_reserve(memory, &w->products));
    SB_TRY(RESERVE(memory, w->of_parcel, r->parcels[OWNER].count));
    for (int64_t i = 0; i < r->parcels[OWNER].count; i++) {
        const parcel *p = &r->parcels[OWNER].items[i];
        w->of_parcel[i] = exchange_take(&w->products, OWNER, p->peer, p->id_count);
    }
    return SB_OK;
}

static float dot_with_row(const float *gradient, const parameters *table, int64_t row)
{
    int64_t dim = table->weights.columns;
    float sum = 0;
    if (table->bf16) {
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < dim; i++) {
            sum += gradient[i] * bf16_widen(table->bf16[row * dim + i]);
        }
    } else {
#pragma omp simd reduction(+ : sum)
        for (int64_t i = 0; i < dim; i++) {
            sum += gradient[i] * table->weights.data[row * dim + i];
        }
    }
    return sum;
}

typedef struct multiplication {
    const owner *owner;
    const route *route;
    float *const *products;
} multiplication;

static int64_t work_to_multiply(const void *subject, int64_t item)
{
    const parcel *p = &((const multiplication *)subject)->route->parcels[OWNER].items[item];
    return (int64_t)p->id_count * (p->dim + ID_WORK);
}

static void multiply_bags(const void *subject, task t)
{
    const multiplication *all = subject;
    const parcel *p = &all->route->parcels[OWNER].items[t.item];
    const parameters *table = &all->owner->shards[p->owned].parameters;
    range bags = task_bags(t, parcel_bags(p));
    uint32_t i = bag_list_slice(parcel_bags(p), bags).begin;
    for (int64_t bag = bags.begin; bag < bags.end; bag++) {
        const float *gradient = matrix_row(parcel_vectors(all->route, p), bag);
        for (; i < p->ends[bag]; i++) {
            all->products[t.item][i] = dot_with_row(gradient, table, p->ids[i]);
        }
    }
}

/* Each strip of each table that reads an id adds a term. The parcels are taken in their order,
 * which is that of the exchange. */
static void add_up_at_home(exchange *products, const route *r, float *out)
{
    const lookup_features *features = &r->features;
    for (int64_t i = 0; i < features->value_count; i++) {
        out[i] = 0;
    }
    for (int64_t i = 0; i < r->parcels[HOME].count; i++) {
        const parcel *p = &r->parcels[HOME].items[i];
        const float *terms = exchange_take(products, HOME, p->peer, p->id_count);
        const lookup_feature *f = &features->items[p->feature];
        float *of_feature = p->id_count ? out + feature_first_value(features, f) : NULL;
        for (int64_t id = 0; id < p->id_count; id++) {
            of_feature[index_at(f->unpadded.origins, index_at(p->positions, id))] += terms[id];
        }
    }
}

sb_status weight_gradients_run(weight_gradients *w, const owner *o, const route *r, float *out)
{
    team_run(r->team,
             (task_list){multiply_bags, work_to_multiply, &(multiplication){o, r, w->of_parcel},
                         r->parcels[OWNER].count, true});
    SB_TRY(exchange_run(&w->products, OWNER, DOING_GRAD_DIST));
    add_up_at_home(&w->products, r, out);
    return SB_OK;
}
