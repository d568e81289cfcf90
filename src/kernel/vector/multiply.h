/* The vector kernel for a product by packed weights. A tile of the result stays in registers from
 * its bias to its ReLU. */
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
    const float *bias; /* or NULL */
    bool adds;
    bool relu;
} partial_product;

/* `rows` and `vectors` are constants. The last vector has `last_count` lanes. */
INLINE void multiply_tile(int64_t rows, int64_t vectors, int64_t last_count,
                          const partial_product *p, int64_t row, int64_t column)
{
    const float *in = matrix_row(p->in, row);
    const float *panel = p->panels + column / PANEL_COLUMNS * p->panel_floats;
    float *out = matrix_row(p->out, row) + column;
    const int64_t in_stride = p->in.stride;
    const int64_t out_stride = p->out.stride;
    vector sums[PRODUCT_ROWS * PANEL_VECTORS];
    UNROLLED
    for (int64_t v = 0; v < vectors; v++) {
        int64_t count = v + 1 < vectors ? LANES : last_count;
        vector bias = p->bias ? load(p->bias + column + v * LANES, count) : splat(0);
        UNROLLED
        for (int64_t r = 0; r < rows; r++) {
            sums[r * vectors + v] = bias;
            if (v * LANES % LINE_FLOATS == 0) {
                __builtin_prefetch(out + r * out_stride + v * LANES, 1);
            }
        }
    }
#pragma GCC unroll 4
    for (const float *end = in + p->in.columns; in < end; in++, panel += PANEL_COLUMNS) {
        UNROLLED
        for (int64_t s = 0; s < rows * vectors; s++) {
            sums[s] = multiply_add(splat(in[s / vectors * in_stride]),
                                   load(panel + s % vectors * LANES, LANES), sums[s]);
        }
    }
    const bool adds = p->adds;
    const vector least = splat(p->relu ? 0 : -INFINITY);
    UNROLLED
    for (int64_t s = 0; s < rows * vectors; s++) {
        float *to = out + s / vectors * out_stride + s % vectors * LANES;
        int64_t count = s % vectors + 1 < vectors ? LANES : last_count;
        if (adds) {
            sums[s] += load(to, count);
        }
        store(to, at_least(least, sums[s]), count);
    }
}

INLINE void multiply_rows(int64_t rows, const partial_product *p, int64_t row)
{
    int64_t column = 0;
    for (; column + PANEL_COLUMNS <= p->out.columns; column += PANEL_COLUMNS) {
        multiply_tile(rows, PANEL_VECTORS, LANES, p, row, column);
    }
    int64_t left = p->out.columns - column;
    UNROLLED
    for (int64_t vectors = 1; vectors <= PANEL_VECTORS; vectors++) {
        if (divide_up(left, LANES) == vectors) {
            multiply_tile(rows, vectors, left - (vectors - 1) * LANES, p, row, column);
        }
    }
}

KERNEL void multiply_part(partial_product p)
{
    int64_t row = 0;
    for (; row + PRODUCT_ROWS <= p.out.rows; row += PRODUCT_ROWS) {
        multiply_rows(PRODUCT_ROWS, &p, row);
    }
    for (; row + 2 <= p.out.rows; row += 2) {
        multiply_rows(2, &p, row);
    }
    if (row < p.out.rows) {
        multiply_rows(1, &p, row);
    }
}

KERNEL void multiply(sb_matrix out, sb_matrix in, panel_factor factor, epilogue then)
{
    int64_t depth_count = divide_up(in.columns, MOST_DEPTH);
    int64_t panel_floats = in.columns * PANEL_COLUMNS;
    for (int64_t d = 0; d < depth_count; d++) {
        range depth = range_share(in.columns, d, depth_count);
        int64_t width =
            divide_up(CACHED_FACTOR_FLOATS, range_size(depth) * PANEL_COLUMNS) * PANEL_COLUMNS;
        for (int64_t column = 0; column < out.columns; column += width) {
            multiply_part((partial_product){
                .out = matrix_columns(out, column, min64(width, out.columns - column)),
                .in = matrix_columns(in, depth.begin, range_size(depth)),
                .panels = factor.data + column * in.columns + depth.begin * PANEL_COLUMNS,
                .panel_floats = panel_floats,
                .bias = factor.bias && d == 0 ? factor.bias + column : NULL,
                .adds = then.adds || d > 0,
                .relu = then.relu && d + 1 == depth_count});
        }
    }
}
