/* Expansion and its transpose. Where a key's inverse is the identity, its bags are the samples'
 * own rows, seen in place. */
#include "embed/home.h"

sb_status home_reserve(arena *memory, const route *r, home_scratch *scratch)
{
    int64_t floats = 0;
    int64_t bags = 0;
    for (const fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        floats = max64(floats, f->key->inverse ? f->key->bag_count * f->first_parcel->dim : 0);
        bags = max64(bags, f->key->bag_count);
    }
    SB_TRY(RESERVE(memory, scratch->vectors, floats));
    return RESERVE(memory, scratch->scales, bags);
}

/* Owners only ever sum: the length of the whole bag is known at home alone. */
static const float *pooling_scales(const fan *f, const home_scratch *scratch)
{
    if (f->lookup->table->pooling == SB_POOLING_SUM) {
        return NULL;
    }
    for (int64_t bag = 0; bag < f->key->bag_count; bag++) {
        scratch->scales[bag] = 1 / (float)max64(key_bag_length(f->key, bag), 1);
    }
    return scratch->scales;
}

static sb_matrix sample_rows(const fan *f, sb_matrix all)
{
    return matrix_columns(all, f->lookup->column + f->shards->columns.begin, f->first_parcel->dim);
}

static sb_matrix bag_rows(const fan *f, const home_scratch *scratch, sb_matrix by_sample)
{
    return f->key->inverse ? matrix_of(scratch->vectors, f->key->bag_count, by_sample.columns)
                           : by_sample;
}

static sb_matrix sum_parcels(const kernel_set *kernels, const fan *f, sb_matrix bags)
{
    if (!f->first_parcel->bags) {
        return parcel_vectors(f->first_parcel);
    }
    matrix_clear(bags);
    for (int64_t s = 0; s < f->shard_count; s++) {
        const parcel *p = fan_parcel(f, s);
        kernels->scatter_add(bags, parcel_vectors(p), p->bags);
    }
    return bags;
}

void home_expand(const route *r, const home_scratch *scratch, sb_matrix pooled)
{
    const kernel_set *kernels = r->context->kernels;
    for (const fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        sb_matrix out = sample_rows(f, pooled);
        sb_matrix bags = sum_parcels(kernels, f, bag_rows(f, scratch, out));
        const float *scales = pooling_scales(f, scratch);
        if (bags.data != out.data || scales) {
            kernels->gather(out, bags, f->key->inverse, scales);
        }
    }
}

void home_reduce(const route *r, const home_scratch *scratch, sb_matrix gradient)
{
    const kernel_set *kernels = r->context->kernels;
    for (const fan *f = r->fans; f < r->fans + r->fan_count; f++) {
        sb_matrix by_sample = sample_rows(f, gradient);
        sb_matrix bags = bag_rows(f, scratch, by_sample);
        if (f->key->inverse) {
            matrix_clear(bags);
            kernels->scatter_add(bags, by_sample, f->key->inverse);
        }
        const float *scales = pooling_scales(f, scratch);
        for (int64_t s = 0; s < f->shard_count; s++) {
            const parcel *p = fan_parcel(f, s);
            kernels->gather(parcel_vectors(p), bags, p->bags, scales);
        }
    }
}
