/* Vector kernels that lay out the factors of a product. */
#include "kernel/vector/multiply_dense.h"

/* Reads a line of each of this many rows at a time, so that both sides use whole lines. */
enum { TRANSPOSED_SIDE = LINE_FLOATS };

INLINE void transpose_square(sb_matrix out, sb_matrix in, int64_t row, int64_t column)
{
    UNROLLED
    for (int64_t i = 0; i < TRANSPOSED_SIDE; i += 4) {
        UNROLLED
        for (int64_t j = 0; j < TRANSPOSED_SIDE; j += 4) {
            transpose_four(matrix_row(out, column + j) + row + i, out.stride,
                           matrix_row(in, row + i) + column + j, in.stride);
        }
    }
}

KERNEL void transpose(sb_matrix out, sb_matrix in)
{
    int64_t whole_rows = in.rows / TRANSPOSED_SIDE * TRANSPOSED_SIDE;
    int64_t whole_columns = in.columns / TRANSPOSED_SIDE * TRANSPOSED_SIDE;
    for (int64_t row = 0; row < whole_rows; row += TRANSPOSED_SIDE) {
        for (int64_t column = 0; column < whole_columns; column += TRANSPOSED_SIDE) {
            transpose_square(out, in, row, column);
        }
    }
    for (int64_t column = whole_rows < in.rows ? 0 : whole_columns; column < in.columns; column++) {
        for (int64_t row = column < whole_columns ? whole_rows : 0; row < in.rows; row++) {
            matrix_row(out, column)[row] = matrix_row(in, row)[column];
        }
    }
}

/* A column of a wide matrix lies in few of a cache's sets, and so does a row of all panels. So a
 * few rows at a time go to each panel. */
enum { ROWS_PACKED_AT_ONCE = 8 };

INLINE void pack_row(float *to, const float *from, int64_t count)
{
    UNROLLED
    for (int64_t lane = 0; lane < PANEL_COLUMNS; lane += LANES) {
        store(to + lane, lane < count ? load(from + lane, min64(count - lane, LANES)) : splat(0),
              LANES);
    }
}

INLINE void pack_as_it_is(float *panels, sb_matrix factor)
{
    for (int64_t top = 0; top < factor.rows; top += ROWS_PACKED_AT_ONCE) {
        int64_t end = min64(top + ROWS_PACKED_AT_ONCE, factor.rows);
        for (int64_t first = 0; first < factor.columns; first += PANEL_COLUMNS) {
            for (int64_t row = top; row < end; row++) {
                prefetch_row(matrix_row(factor, row + ROWS_PACKED_AT_ONCE) + first, PANEL_COLUMNS);
                pack_row(panels + first * factor.rows + row * PANEL_COLUMNS,
                         matrix_row(factor, row) + first, factor.columns - first);
            }
        }
    }
}

KERNEL void pack(float *panels, sb_matrix weights, bool is_transposed)
{
    if (!is_transposed) {
        pack_as_it_is(panels, weights);
        return;
    }
    for (int64_t first = 0; first < weights.rows; first += PANEL_COLUMNS) {
        range rows = {first, min64(first + PANEL_COLUMNS, weights.rows)};
        sb_matrix panel =
            matrix_of(panels + first * weights.columns, weights.columns, PANEL_COLUMNS);
        if (range_size(rows) < PANEL_COLUMNS) {
            matrix_clear(panel);
        }
        transpose(matrix_columns(panel, 0, range_size(rows)), matrix_rows(weights, rows));
    }
}
