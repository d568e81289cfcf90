/* Vector kernels for the dot interaction. They read each vector where it lies, so none is copied
 * from its bag to its samples, and work on tiles, so that a load serves several products. */
#include "kernel/vector/rows.h"

/* Lists where one row's vectors are, and prefetches those of a later row. Beyond either end of the
 * list are vectors that may be read. */
INLINE const float *const *find_vectors(int64_t dim, vector_list vectors, int64_t row, int64_t rows)
{
    const float **found = vectors.addresses + PAIR_MARGIN;
    int64_t ahead = min64(row + 2, rows - 1);
    for (int64_t i = 0; i < vectors.count; i++) {
        found[i] = indexed_row(vectors.items[i], row);
        prefetch_row(indexed_row(vectors.items[i], ahead), dim);
    }
    for (int64_t i = 0; row == 0 && i < PAIR_MARGIN; i++) {
        found[-1 - i] = found[vectors.count + i] = found[0];
    }
    return found;
}

enum { FIRSTS = 3, SECONDS = 4 };

INLINE void add_pair_tile(int64_t column, int64_t count, vector *sums, const float *const *firsts,
                          const float *const *seconds)
{
#pragma GCC unroll 12
    for (int64_t s = 0; s < (int64_t)FIRSTS * SECONDS; s++) {
        sums[s % FIRSTS * SECONDS + s / FIRSTS] = multiply_add(
            load(firsts[s % FIRSTS] + column, count), load(seconds[s / FIRSTS] + column, count),
            sums[s % FIRSTS * SECONDS + s / FIRSTS]);
    }
}

/* Tiles end at the last vector, so a tile on the diagonal also has pairs with j <= i. Those land on
 * the products of a lower i, which are written later, or in the margin. */
INLINE void dot_pairs(int64_t dim, float *products, const float *const *vectors, int64_t count)
{
    for (int64_t i = (count - 2) / FIRSTS * FIRSTS; i >= 0; i -= FIRSTS) {
        for (int64_t j = count - divide_up(count - i - 1, SECONDS) * SECONDS; j < count;
             j += SECONDS) {
            vector sums[FIRSTS * SECONDS];
#pragma GCC unroll 12
            for (int64_t s = 0; s < (int64_t)FIRSTS * SECONDS; s++) {
                sums[s] = splat(0);
            }
            ACROSS_ROW(dim, add_pair_tile, sums, vectors + i, vectors + j);
#pragma GCC unroll 3
            for (int64_t k = FIRSTS - 1; k >= 0; k--) {
                sum_lanes_of_four(products + pairs_of(i + k, count) + j, sums + k * SECONDS);
            }
        }
    }
}

INLINE void interact_rows(int64_t dim, sb_matrix products, vector_list vectors)
{
    float *listed = vectors.products + PAIR_MARGIN;
    for (int64_t row = 0; row < products.rows; row++) {
        dot_pairs(dim, listed, find_vectors(dim, vectors, row, products.rows), vectors.count);
        memcpy(matrix_row(products, row), listed, (size_t)products.columns * sizeof *listed);
    }
}

KERNEL void interact(sb_matrix products, vector_list vectors)
{
    SPECIALISE(interact_rows, vectors.items->matrix.columns, products, vectors);
}

/* Vector i's gradient is the sum over j of the gradient of their product, times vector j. */
typedef struct spread {
    const gradient_sink *sinks;
    int64_t row;
    const float *const *vectors;
    int64_t count;
    int64_t dim;
    const float *factors; /* the gradients of the products */
} spread;

enum { SPREAD_ROWS = 6 };

INLINE void set_or_add(float *to, vector v, int64_t count, bool adds)
{
    if (adds) {
        v += load(to, count);
    }
    store(to, v, count);
}

/* The gradients of `rows` vectors from `first` on, in `width` registers of `lanes` from `column`
 * on. `rows` and `width` are constants. */
INLINE void spread_tile(int64_t rows, int64_t width, int64_t lanes, const spread *p, int64_t first,
                        int64_t column)
{
    vector sums[SPREAD_ROWS * 2];
    const float *own_pairs[SPREAD_ROWS];
#pragma GCC unroll 12
    for (int64_t s = 0; s < rows * width; s++) {
        sums[s] = splat(0);
        own_pairs[s / width] = p->factors + pairs_of(first + s / width, p->count);
    }
    const float *earlier = p->factors + first - 1;
    for (int64_t j = 0; j < first; earlier += p->count - j - 2, j++) {
#pragma GCC unroll 12
        for (int64_t s = 0; s < rows * width; s++) {
            sums[s] =
                multiply_add(splat(earlier[s / width]),
                             load(p->vectors[j] + column + s % width * LANES, lanes), sums[s]);
        }
    }
#pragma GCC unroll 6
    for (int64_t k = 0; k < rows; k++) {
#pragma GCC unroll 12
        for (int64_t s = 0; s < rows * width; s++) {
            if (s / width != k) {
                float factor = own_pairs[min64(k, s / width)][first + max64(k, s / width)];
                vector term = load(p->vectors[first + k] + column + s % width * LANES, lanes);
                sums[s] = multiply_add(splat(factor), term, sums[s]);
            }
        }
    }
    for (int64_t j = first + rows; j < p->count; j++) {
#pragma GCC unroll 12
        for (int64_t s = 0; s < rows * width; s++) {
            sums[s] =
                multiply_add(splat(own_pairs[s / width][j]),
                             load(p->vectors[j] + column + s % width * LANES, lanes), sums[s]);
        }
    }
#pragma GCC unroll 6
    for (int64_t k = 0; k < rows; k++) {
        const gradient_sink sink = p->sinks[first + k];
        float *to = sink.rows.matrix.data ? indexed_row(sink.rows, p->row) + column : NULL;
#pragma GCC unroll 2
        for (int64_t v = 0; v < width; v++) {
            if (to) {
                set_or_add(to + v * LANES, sums[k * width + v], lanes, sink.adds);
            }
        }
    }
}

INLINE void spread_vectors(int64_t rows, const spread *p, int64_t first)
{
    int64_t column = 0;
    for (; column + LANES + LANES <= p->dim; column += LANES + LANES) {
        spread_tile(rows, 2, LANES, p, first, column);
    }
    for (; column + LANES <= p->dim; column += LANES) {
        spread_tile(rows, 1, LANES, p, first, column);
    }
    if (column < p->dim) {
        spread_tile(rows, 1, p->dim % LANES, p, first, column);
    }
}

INLINE void prefetch_sinks(const spread *p, int64_t row)
{
    for (const gradient_sink *sink = p->sinks; sink < p->sinks + p->count; sink++) {
        prefetch_row(indexed_row(sink->rows, row), p->dim);
    }
}

KERNEL void interact_backward(const gradient_sink *sinks, vector_list vectors,
                              sb_matrix product_gradient)
{
    int64_t dim = vectors.items->matrix.columns;
    int64_t rows = product_gradient.rows;
    for (int64_t row = 0; row < rows; row++) {
        const spread p = {sinks,         row, find_vectors(dim, vectors, row, rows),
                          vectors.count, dim, matrix_row(product_gradient, row)};
        prefetch_sinks(&p, min64(row + 1, rows - 1));
        int64_t first = 0;
        for (; first + SPREAD_ROWS <= p.count; first += SPREAD_ROWS) {
            spread_vectors(SPREAD_ROWS, &p, first);
        }
        for (; first + 3 <= p.count; first += 3) {
            spread_vectors(3, &p, first);
        }
        for (; first < p.count; first++) {
            spread_vectors(1, &p, first);
        }
    }
}
