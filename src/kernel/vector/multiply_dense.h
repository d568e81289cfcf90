/* The product for a left factor with few zeros, or whose neighbouring rows have theirs in the same
 * columns. A tile of the result stays in registers from its bias to its ReLU. */
#ifndef SB_KERNEL_VECTOR_MULTIPLY_DENSE_H
#define SB_KERNEL_VECTOR_MULTIPLY_DENSE_H

#include "kernel/vector/rows.h"

enum { PANEL_COLUMNS = PANEL_VECTORS * LANES, PRODUCT_ROWS = 6 };

/* A tile's rows of `in`, at most this deep, stay in L1 while they meet each panel in turn. That
 * many floats of the panels stay in L2 while they meet each tile's rows. */
enum { MOST_DEPTH = 512, CACHED_FACTOR_FLOATS = 1 << 15 };

/* The part of a product that is due to some columns of `in`, for some columns of the result. */
typedef struct partial_product {
    sb_matrix out;
    sb_matrix in;
    const float *panels; /* the first one's row for the first column of `in` */
    int64_t panel_floats;
    const float *bias; /* or NULL; not read if it adds */
    bool adds;
    bool relu;
    bool skips_dead_columns;
} partial_product;

enum { WORD_BITS = 64 };

INLINE void add_live_bits(int64_t column, int64_t count, uint64_t *bits, sb_matrix m)
{
    vector largest = splat(0);
#pragma GCC unroll 6
    for (int64_t row = 0; row < m.rows; row++) {
        largest = raise_to_magnitudes(largest, load(matrix_row(m, row) + column, count));
    }
    *bits |= (uint64_t)nonzero_lanes(largest) << column;
}

/* Sets a bit for each column that is live: not all zero. The others are dead. */
INLINE void find_live_columns(uint64_t *words, sb_matrix m)
{
    for (int64_t first = 0; first < m.columns; first += WORD_BITS) {
        sb_matrix part = matrix_columns(m, first, min64(WORD_BITS, m.columns - first));
        uint64_t bits = 0;
        ACROSS_ROW(part.columns, add_live_bits, &bits, part);
        words[first / WORD_BITS] = bits;
    }
}

/* The columns start a panel. */
INLINE partial_product part_in_columns(partial_product p, range columns)
{
    p.out = matrix_columns(p.out, columns.begin, range_size(columns));
    p.panels += columns.begin / PANEL_COLUMNS * p.panel_floats;
    p.bias = p.bias ? p.bias + columns.begin : NULL;
    return p;
}

INLINE partial_product part_in_depth(partial_product p, range depth)
{
    p.adds |= depth.begin > 0;
    p.relu &= depth.end == p.in.columns;
    p.in = matrix_columns(p.in, depth.begin, range_size(depth));
    p.panels += depth.begin * PANEL_COLUMNS;
    return p;
}

/* Adds a column of the tile's rows of `in`, times its row of the panel. */
INLINE void add_column(int64_t rows, int64_t vectors, vector *sums, const float *const *in,
                       const float *panel, int64_t k)
{
    const float *weights = panel + k * PANEL_COLUMNS;
    UNROLLED
    for (int64_t s = 0; s < rows * vectors; s++) {
        sums[s] = multiply_add(splat(in[s / vectors][k]),
                               load(weights + s % vectors * LANES, LANES), sums[s]);
    }
}

/* `rows` and `vectors` are constants. The last vector has `last_count` lanes. `live` may be NULL.
 */
INLINE void multiply_tile(int64_t rows, int64_t vectors, int64_t last_count,
                          const partial_product *p, const uint64_t *live, int64_t row,
                          int64_t column)
{
    const float *in[PRODUCT_ROWS];
    UNROLLED
    for (int64_t i = 0; i < rows; i++) {
        in[i] = matrix_row(p->in, row + i);
    }
    const float *panel = p->panels + column / PANEL_COLUMNS * p->panel_floats;
    float *out = matrix_row(p->out, row) + column;
    const int64_t out_stride = p->out.stride;
    vector sums[PRODUCT_ROWS * PANEL_VECTORS];
    const float *start = p->adds ? out : p->bias ? p->bias + column : NULL;
    const int64_t start_stride = p->adds ? out_stride : 0;
    UNROLLED
    for (int64_t s = 0; s < rows * vectors; s++) {
        int64_t count = s % vectors + 1 < vectors ? LANES : last_count;
        int64_t lane = s % vectors * LANES;
        sums[s] = start ? load(start + s / vectors * start_stride + lane, count) : splat(0);
        if (lane % LINE_FLOATS == 0) {
            prefetch_line(matrix_row(p->out, row + PRODUCT_ROWS + s / vectors) + column + lane);
        }
    }
    if (live) {
        for (int64_t first = 0; first < p->in.columns; first += WORD_BITS) {
            for (uint64_t bits = live[first / WORD_BITS]; bits; bits &= bits - 1) {
                add_column(rows, vectors, sums, in, panel, first + __builtin_ctzll(bits));
            }
        }
    } else {
#pragma GCC unroll 4
        for (int64_t k = 0; k < p->in.columns; k++) {
            add_column(rows, vectors, sums, in, panel, k);
        }
    }
    const vector least = splat(p->relu ? 0 : -INFINITY);
    UNROLLED
    for (int64_t s = 0; s < rows * vectors; s++) {
        float *to = out + s / vectors * out_stride + s % vectors * LANES;
        int64_t count = s % vectors + 1 < vectors ? LANES : last_count;
        store(to, at_least(least, sums[s]), count);
    }
}

INLINE void multiply_rows(int64_t rows, const partial_product *p, const uint64_t *live, int64_t row)
{
    int64_t column = 0;
    for (; column + PANEL_COLUMNS <= p->out.columns; column += PANEL_COLUMNS) {
        multiply_tile(rows, PANEL_VECTORS, LANES, p, live, row, column);
    }
    int64_t left = p->out.columns - column;
    UNROLLED
    for (int64_t vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (divide_up(left, LANES) == vectors) {
            multiply_tile(rows, vectors, left - (vectors - 1) * LANES, p, live, row, column);
        }
    }
}

KERNEL void multiply_part(partial_product p)
{
    int64_t row = 0;
    for (; p.skips_dead_columns && row + PRODUCT_ROWS <= p.out.rows; row += PRODUCT_ROWS) {
        uint64_t live[MOST_DEPTH / WORD_BITS];
        find_live_columns(
            live, (sb_matrix){matrix_row(p.in, row), PRODUCT_ROWS, p.in.columns, p.in.stride});
        multiply_rows(PRODUCT_ROWS, &p, live, row);
    }
    for (; row + PRODUCT_ROWS <= p.out.rows; row += PRODUCT_ROWS) {
        multiply_rows(PRODUCT_ROWS, &p, NULL, row);
    }
    for (; row + 2 <= p.out.rows; row += 2) {
        multiply_rows(2, &p, NULL, row);
    }
    if (row < p.out.rows) {
        multiply_rows(1, &p, NULL, row);
    }
}

/* The part is at most MOST_DEPTH deep. The columns start a panel. */
INLINE void multiply_dense(partial_product p, range columns)
{
    int64_t width = divide_up(CACHED_FACTOR_FLOATS, p.in.columns * PANEL_COLUMNS) * PANEL_COLUMNS;
    for (int64_t first = columns.begin; first < columns.end; first += width) {
        multiply_part(part_in_columns(p, (range){first, min64(first + width, columns.end)}));
    }
}

#endif
