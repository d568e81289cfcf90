/* The vector kernels for a product by packed weights. Its two forms add the same terms in the same
 * order, so the choice between them changes no result. */
#include "kernel/vector/multiply_sparse.h"

KERNEL bool skips_zeros(sb_matrix in, int64_t out_columns)
{
    return out_columns >= STRIP_COLUMNS && is_sparse(in);
}

KERNEL void multiply(sb_matrix out, sb_matrix in, panel_factor factor, epilogue then)
{
    const partial_product whole = {out,         in,        factor.data, in.columns * PANEL_COLUMNS,
                                   factor.bias, then.adds, then.relu};
    int64_t sparse_columns =
        skips_zeros(in, out.columns) ? out.columns / STRIP_COLUMNS * STRIP_COLUMNS : 0;
    for (int64_t first = 0; first < in.columns; first += MOST_DEPTH) {
        partial_product p =
            part_in_depth(whole, (range){first, min64(first + MOST_DEPTH, in.columns)});
        if (sparse_columns > 0) {
            multiply_sparse(part_in_columns(p, (range){0, sparse_columns}));
        }
        multiply_dense(p, (range){sparse_columns, out.columns});
    }
}
