/* Vector kernels that pool rows and move them between bags and samples. */
#include "kernel/vector/rows.h"

INLINE void pool_bags(int64_t dim, sb_matrix out, bag_source from)
{
    range terms = {0, 0};
    for (int64_t bag = 0; bag < from.bags.count; bag++) {
        terms = (range){terms.end, from.bags.ends[bag]};
        sum_bag(dim, matrix_row(out, bag), &from, terms);
    }
}

/* The branches are alike so that each is compiled knowing whether there are weights. */
KERNEL void pool(sb_matrix out, sb_matrix table, bag_list bags)
{
    bag_source from = bag_source_of(table.data, table.stride, bags);
    if (bags.weights) { // NOLINT(bugprone-branch-clone)
        SPECIALISE(pool_bags, out.columns, out, from);
    } else {
        SPECIALISE(pool_bags, out.columns, out, from);
    }
}

INLINE void copy_scaled(int64_t column, int64_t count, float *to, vector scale, const float *from)
{
    store(to + column, scale * load(from + column, count), count);
}

/* One side is a block of columns in a wide matrix, a stride that processors do not prefetch. */
INLINE void gather_rows(int64_t dim, sb_matrix out, sb_matrix in, const uint32_t *index,
                        const float *scales)
{
    for (int64_t row = 0; row < out.rows; row++) {
        int64_t ahead = min64(row + rows_ahead(dim), out.rows - 1);
        prefetch_row(matrix_row(in, index_at(index, ahead)), dim);
        prefetch_row(matrix_row(out, ahead), dim);
        int64_t source = index_at(index, row);
        vector scale = splat(scales ? scales[source] : 1);
        ACROSS_ROW(dim, copy_scaled, matrix_row(out, row), scale, matrix_row(in, source));
    }
}

KERNEL void gather(sb_matrix out, sb_matrix in, const uint32_t *index, const float *scales)
{
    SPECIALISE(gather_rows, out.columns, out, in, index, scales);
}

INLINE void scatter_add_rows(int64_t dim, sb_matrix out, sb_matrix in, const uint32_t *index)
{
    for (int64_t row = 0; row < in.rows; row++) {
        int64_t ahead = min64(row + rows_ahead(dim), in.rows - 1);
        prefetch_row(matrix_row(in, ahead), dim);
        prefetch_row(matrix_row(out, index_at(index, ahead)), dim);
        float *sum = matrix_row(out, index_at(index, row));
        ACROSS_ROW(dim, add_scaled, sum, splat(1), matrix_row(in, row));
    }
}

KERNEL void scatter_add(sb_matrix out, sb_matrix in, const uint32_t *index)
{
    SPECIALISE(scatter_add_rows, in.columns, out, in, index);
}
