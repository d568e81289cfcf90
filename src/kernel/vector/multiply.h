/* The vector kernels for a product by packed weights. Its forms add the same terms in the same
 * order, so the choice among them changes no result. */
#include "kernel/vector/multiply_sparse.h"

/* Listing a tile's live columns pays if they are under this share, and the result is this wide. */
enum { LIVE_PERCENT = 85, LEAST_COLUMNS_TO_LIST = 32 };

/* The time of a product in two forms, as a multiple of the plain form's. */
typedef struct form_costs {
    double skipping_zeros;
    double skipping_dead_columns;
} form_costs;

/* Judges by one vector of each row, along the diagonals of tiles. */
KERNEL form_costs probe(sb_matrix m)
{
    if (m.columns < LANES) {
        return (form_costs){INFINITY, INFINITY};
    }
    int64_t tiles = max64(m.rows / PRODUCT_ROWS, STRIP_VECTORS);
    int64_t nonzeros = 0;
    int64_t live = 0;
    for (int64_t tile = 0, row = 0, column = 0; tile < tiles; tile++) {
        unsigned in_any_row = 0;
        for (int64_t i = 0; i < PRODUCT_ROWS; i++, row = row + 1 < m.rows ? row + 1 : 0) {
            unsigned lanes = nonzero_lanes(load(matrix_row(m, row) + column, LANES));
            nonzeros += __builtin_popcount(lanes);
            in_any_row |= lanes;
        }
        live += __builtin_popcount(in_any_row);
        column = column + LANES + LANES <= m.columns ? column + LANES : 0;
    }
    return (form_costs){(double)(100 * nonzeros) /
                            (double)(tiles * PRODUCT_ROWS * LANES * SPARSE_PERCENT),
                        (double)(100 * live) / (double)(tiles * LANES * LIVE_PERCENT)};
}

KERNEL bool skips_zeros(sb_matrix in, int64_t out_columns)
{
    return out_columns >= STRIP_COLUMNS && probe(in).skipping_zeros < 1;
}

KERNEL void multiply(sb_matrix out, sb_matrix in, panel_factor factor, epilogue then)
{
    form_costs costs =
        out.columns >= LEAST_COLUMNS_TO_LIST ? probe(in) : (form_costs){INFINITY, INFINITY};
    const partial_product whole = {
        out,         in,        factor.data, in.columns * PANEL_COLUMNS,
        factor.bias, then.adds, then.relu,   costs.skipping_dead_columns < 1};
    bool is_sparse = costs.skipping_zeros < fmin(costs.skipping_dead_columns, 1);
    int64_t sparse_columns = is_sparse ? out.columns / STRIP_COLUMNS * STRIP_COLUMNS : 0;
    for (int64_t first = 0; first < in.columns; first += MOST_DEPTH) {
        partial_product p =
            part_in_depth(whole, (range){first, min64(first + MOST_DEPTH, in.columns)});
        if (sparse_columns > 0) {
            multiply_sparse(part_in_columns(p, (range){0, sparse_columns}));
        }
        multiply_dense(p, (range){sparse_columns, out.columns});
    }
}
