/* Vector kernels that pool rows and move them between bags and samples. */
#include "kernel/magnitude.h"
#include "kernel/vector/rows.h"

INLINE void pool_bags(int64_t dim, sb_matrix out, bag_source from)
{
    range terms = {.end = from.bags.begin};
    for (int64_t bag = 0; bag < from.bags.count; bag++) {
        terms = (range){terms.end, from.bags.ends[bag]};
        sum_bag(dim, matrix_row(out, bag), &from, terms);
    }
}

INLINE bool has_single_terms(bag_list bags)
{
    if (bags.count == 0 || bags.ends[bags.count - 1] - bags.begin != bags.count) {
        return false;
    }
    uint32_t differences = 0;
#pragma omp simd reduction(| : differences)
    for (uint32_t bag = 0; bag < (uint32_t)bags.count; bag++) {
        differences |= bags.ends[(size_t)bag] ^ (bags.begin + bag + 1);
    }
    return differences == 0;
}

/* With a constant length, a bag needs no loop of its own. */
INLINE void pool_single_terms(int64_t dim, sb_matrix out, bag_source from)
{
    for (int64_t bag = 0; bag < from.bags.count; bag++) {
        int64_t term = from.bags.begin + bag;
        sum_bag(dim, matrix_row(out, bag), &from, (range){term, term + 1});
    }
}

/* Two branches are identical so that each is specialised on whether there are weights. */
KERNEL void pool(sb_matrix out, const parameters *table, bag_list bags, caching how)
{
    bag_source from =
        bag_source_of(table->weights.data, out.columns, bags, rows_ahead(out.columns));
    from.streams = can_stream(out, how);
    if (table->bf16) {
        from.base = table->bf16;
        from.type = ROW_BF16;
        SPECIALISE(pool_bags, out.columns, out, from);
    } else if (bags.weights) { // NOLINT(bugprone-branch-clone)
        SPECIALISE(pool_bags, out.columns, out, from);
    } else if (has_single_terms(bags)) {
        SPECIALISE(pool_single_terms, out.columns, out, from);
    } else {
        SPECIALISE(pool_bags, out.columns, out, from);
    }
    fence();
}

INLINE void pool_addressed(sb_matrix out, const void *const *addresses, row_type type,
                           bag_list bags)
{
    bag_source from = bag_source_of(addresses, 0, bags, rows_ahead(out.columns));
    from.type = type;
    from.by_address = true;
    SPECIALISE(pool_bags, out.columns, out, from);
}

KERNEL void pool_at(sb_matrix out, const void *const *addresses, row_type type, bag_list bags)
{
    if (type == ROW_FP32) {
        pool_addressed(out, addresses, ROW_FP32, bags);
    } else if (type == ROW_BF16) {
        pool_addressed(out, addresses, ROW_BF16, bags);
    } else {
        pool_addressed(out, addresses, ROW_INT8, bags);
    }
}

INLINE void copy_scaled(int64_t column, int64_t count, float *to, vector scale, const float *from,
                        bool streams, vector *largest)
{
    vector scaled = scale * load(from + column, count);
    *largest = raise_to_magnitudes(*largest, scaled);
    put(to + column, scaled, count, streams);
}

/* `in` or `out` is a few columns of a wide matrix, whose stride the hardware does not prefetch. */
INLINE float gather_rows(int64_t dim, sb_matrix out, sb_matrix in, const uint32_t *index,
                         const float *scales, bool streams)
{
    vector largest = splat(0);
    for (int64_t row = 0; row < out.rows; row++) {
        int64_t ahead = min64(row + rows_ahead(dim), out.rows - 1);
        prefetch_unaligned_row(matrix_row(in, index_at(index, ahead)), dim);
        if (!streams) {
            prefetch_row(matrix_row(out, ahead), dim);
        }
        int64_t source = index_at(index, row);
        vector scale = splat(scales ? scales[source] : 1);
        ACROSS_ROW(dim, copy_scaled, matrix_row(out, row), scale, matrix_row(in, source), streams,
                   &largest);
    }
    float lanes[LANES];
    store(lanes, largest, LANES);
    return largest_magnitude(lanes, LANES);
}

KERNEL float gather(sb_matrix out, sb_matrix in, const uint32_t *index, const float *scales,
                    caching how)
{
    if (!can_stream(out, how)) {
        return SPECIALISE(gather_rows, out.columns, out, in, index, scales, false);
    }
    float largest = SPECIALISE(gather_rows, out.columns, out, in, index, scales, true);
    fence();
    return largest;
}

INLINE void scatter_add_rows(int64_t dim, sb_matrix out, sb_matrix in, const uint32_t *index)
{
    for (int64_t row = 0; row < in.rows; row++) {
        int64_t ahead = min64(row + rows_ahead(dim), in.rows - 1);
        prefetch_unaligned_row(matrix_row(in, ahead), dim);
        prefetch_row(matrix_row(out, index_at(index, ahead)), dim);
        float *sum = matrix_row(out, index_at(index, row));
        ACROSS_ROW(dim, add_scaled, sum, splat(1), matrix_row(in, row));
    }
}

KERNEL void scatter_add(sb_matrix out, sb_matrix in, const uint32_t *index)
{
    SPECIALISE(scatter_add_rows, in.columns, out, in, index);
}
