/* Computes the gradients of per-id weights at the owners, and adds them up at home. */
#include "embed/route/weight_gradients.h"

#include "base/bf16.h"

sb_status weight_gradients_reserve(arena *memory, exchange *products, const route *r)
{
    exchange_reset(products);
    for (const parcel *p = r->parcels[HOME].items; p < parcels_end(r->parcels[HOME]); p++) {
        exchange_claim(products, HOME, p->peer, p->id_count);
    }
    for (const parcel *p = r->parcels[OWNER].items; p < parcels_end(r->parcels[OWNER]); p++) {
        exchange_claim(products, OWNER, p->home, p->id_count);
    }
    SB_TRY(exchange_reserve(memory, products));
    for (int64_t i = 0; i < r->parcels[OWNER].count; i++) {
        parcel *p = &r->parcels[OWNER].items[r->arrival_order[i]];
        p->products = exchange_take(products, OWNER, p->home, p->id_count);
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

static void multiply_bags(const route *r, const parcel *p, const parameters *table, range bags)
{
    uint32_t i = bag_list_slice(parcel_bags(p), bags).begin;
    for (int64_t bag = bags.begin; bag < bags.end; bag++) {
        const float *gradient = matrix_row(parcel_vectors(r->vectors->at[OWNER], p), bag);
        for (; i < p->ends[bag]; i++) {
            p->products[i] = dot_with_row(gradient, table, p->ids[i]);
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
        const lookup_feature *f = r->feature_routes[p->feature_route].feature;
        float *of_feature = out + feature_first_value(features, f);
        for (int64_t id = 0; id < p->id_count; id++) {
            of_feature[index_at(f->unpadded.origins, index_at(p->positions, id))] += terms[id];
        }
    }
}

sb_status weight_gradients_run(exchange *products, const owner *o, const route *r, float *out)
{
    owner_visit_bags(o, r, multiply_bags);
    SB_TRY(exchange_run(products, OWNER, DOING_GRAD_DIST));
    add_up_at_home(products, r, out);
    return SB_OK;
}
