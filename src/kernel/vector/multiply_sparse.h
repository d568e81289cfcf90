/* The product for a left factor that is mostly zeros, as the outputs of a ReLU and their gradients
 * are. A row of the result adds up only the panels' rows that meet a number other than zero. Each
 * of its FMAs needs a load, so the panels' part is kept small enough for L1. */
#include "kernel/vector/multiply_dense.h"

/* A strip of the result's row has as many sums as keep both FMA units busy. Its part of the panels
 * has 16 KiB. */
enum { STRIP_VECTORS = 8, STRIP_COLUMNS = STRIP_VECTORS * LANES };
enum { STRIP_DEPTH = 4096 / STRIP_COLUMNS, SPARSE_ROWS = 128 };

INLINE void add_nonzero_bits(int64_t column, int64_t count, uint64_t *bits, const float *numbers)
{
    *bits |= (uint64_t)nonzero_lanes(load(numbers + column, count)) << column;
}

/* Bit k of a row's word is set if its column k is not zero. */
INLINE void find_nonzeros(uint64_t *words, sb_matrix in)
{
    for (int64_t row = 0; row < in.rows; row++) {
        uint64_t bits = 0;
        ACROSS_ROW(in.columns, add_nonzero_bits, &bits, matrix_row(in, row));
        words[row] = bits;
    }
}

/* The part is one strip wide, and at most STRIP_DEPTH deep. */
KERNEL void multiply_strip(partial_product p, const uint64_t *nonzeros)
{
    const vector least = splat(p.relu ? 0 : -INFINITY);
    for (int64_t row = 0; row < p.out.rows; row++) {
        const float *in = matrix_row(p.in, row);
        float *out = matrix_row(p.out, row);
        const float *start = p.adds ? out : p.bias;
        prefetch_row(matrix_row(p.out, row + 2), STRIP_COLUMNS);
        prefetch_row(matrix_row(p.in, row + 2), STRIP_DEPTH);
        vector sums[STRIP_VECTORS];
        UNROLLED
        for (int64_t v = 0; v < STRIP_VECTORS; v++) {
            sums[v] = start ? load(start + v * LANES, LANES) : splat(0);
        }
        for (uint64_t left = nonzeros[row]; left; left &= left - 1) {
            int64_t k = __builtin_ctzll(left);
            const float *term = p.panels + k * PANEL_COLUMNS;
            UNROLLED
            for (int64_t v = 0; v < STRIP_VECTORS; v++) {
                const float *at = term + v / PANEL_VECTORS * p.panel_floats;
                sums[v] = multiply_add(splat(in[k]), load(at + v % PANEL_VECTORS * LANES, LANES),
                                       sums[v]);
            }
        }
        UNROLLED
        for (int64_t v = 0; v < STRIP_VECTORS; v++) {
            store(out + v * LANES, at_least(least, sums[v]), LANES);
        }
    }
}

/* The part has at most SPARSE_ROWS, is at most MOST_DEPTH deep, and is whole strips wide. */
KERNEL void multiply_sparse_rows(partial_product p)
{
    uint64_t nonzeros[MOST_DEPTH / STRIP_DEPTH][SPARSE_ROWS];
    for (int64_t first = 0; first < p.in.columns; first += STRIP_DEPTH) {
        find_nonzeros(nonzeros[first / STRIP_DEPTH],
                      matrix_columns(p.in, first, min64(STRIP_DEPTH, p.in.columns - first)));
    }
    for (int64_t column = 0; column < p.out.columns; column += STRIP_COLUMNS) {
        partial_product strip = part_in_columns(p, (range){column, column + STRIP_COLUMNS});
        for (int64_t first = 0; first < p.in.columns; first += STRIP_DEPTH) {
            range depth = {first, min64(first + STRIP_DEPTH, p.in.columns)};
            multiply_strip(part_in_depth(strip, depth), nonzeros[first / STRIP_DEPTH]);
        }
    }
}

INLINE void multiply_sparse(partial_product p)
{
    for (int64_t first = 0; first < p.out.rows; first += SPARSE_ROWS) {
        range rows = {first, min64(first + SPARSE_ROWS, p.out.rows)};
        partial_product some = p;
        some.out = matrix_rows(p.out, rows);
        some.in = matrix_rows(p.in, rows);
        multiply_sparse_rows(some);
    }
}
