/* Vector kernels for DLRM's dot interaction. Both work on several vectors at once, so that a load
 * serves more than one product, and prefetch the next sample as they go. */
#include "kernel/vector/rows.h"

/* Clamps to the last row, so that a partial group needs no branch. Its extra results are
 * dropped. */
INLINE float *row_or_last(sb_matrix m, int64_t row)
{
    return matrix_row(m, min64(row, m.rows - 1));
}

INLINE void add_four_products(int64_t column, int64_t count, vector *sums, const float *shared,
                              const float *const *others)
{
    vector factor = load(shared + column, count);
#pragma GCC unroll 4
    for (int k = 0; k < 4; k++) {
        sums[k] = multiply_add(factor, load(others[k] + column, count), sums[k]);
    }
}

INLINE void dot_pairs(int64_t dim, float *products, sb_matrix vectors, const float *next)
{
    for (int64_t i = 0; i < vectors.rows; i++) {
        prefetch_row(next + i * dim, dim);
        for (int64_t j = i + 1; j < vectors.rows; j += 4) {
            const float *others[] = {row_or_last(vectors, j), row_or_last(vectors, j + 1),
                                     row_or_last(vectors, j + 2), row_or_last(vectors, j + 3)};
            vector sums[] = {splat(0), splat(0), splat(0), splat(0)};
            float four[4];
            ACROSS_ROW(dim, add_four_products, sums, matrix_row(vectors, i), others);
            sum_lanes_of_four(four, sums);
#pragma GCC unroll 4
            for (int64_t k = 0; k < 4; k++) {
                if (j + k < vectors.rows) {
                    *products++ = four[k];
                }
            }
        }
    }
}

INLINE void interact_samples(int64_t dim, sb_matrix products, sb_matrix in)
{
    for (int64_t sample = 0; sample < in.rows; sample++) {
        dot_pairs(dim, matrix_row(products, sample), vectors_of(in, sample, dim),
                  row_or_last(in, sample + 1));
    }
}

KERNEL void interact(sb_matrix products, sb_matrix in, int64_t dim)
{
    SPECIALISE(interact_samples, dim, products, in);
}

/* Vector i's gradient is the sum over j of the gradient of their product times vector j. This lists
 * those factors for the panel from vector `first` on, as [vector_count, INTERACT_PANEL]. */
INLINE void list_factors(float *factors, const float *product_gradient, int64_t vector_count,
                         int64_t first)
{
    for (int64_t k = 0; k < INTERACT_PANEL; k++) {
        int64_t i = min64(first + k, vector_count - 1);
        const float *pairs = product_gradient; /* of vector j with the later vectors */
        for (int64_t j = 0; j < i; j++) {
            factors[j * INTERACT_PANEL + k] = pairs[i - j - 1];
            pairs += vector_count - j - 1;
        }
        factors[i * INTERACT_PANEL + k] = 0;
        for (int64_t j = i + 1; j < vector_count; j++) {
            factors[j * INTERACT_PANEL + k] = pairs[j - i - 1];
        }
    }
}

/* Computes `width` registers of each gradient in the panel, from `column` on. `width` is a constant
 * 1 or 2, and each register has `count` lanes. */
INLINE void combine_tile(int64_t column, int64_t count, int64_t width, sb_matrix panel,
                         const float *factors, sb_matrix vectors, bool streams)
{
    vector sums[2 * INTERACT_PANEL];
#pragma GCC unroll 8
    for (int64_t s = 0; s < width * INTERACT_PANEL; s++) {
        sums[s] = splat(0);
    }
    for (int64_t j = 0; j < vectors.rows; j++) {
        const float *term = matrix_row(vectors, j) + column;
#pragma GCC unroll 8
        for (int64_t s = 0; s < width * INTERACT_PANEL; s++) {
            sums[s] = multiply_add(splat(factors[j * INTERACT_PANEL + s / width]),
                                   load(term + s % width * LANES, count), sums[s]);
        }
    }
#pragma GCC unroll 8
    for (int64_t s = 0; s < width * INTERACT_PANEL; s++) {
        if (s / width < panel.rows) {
            put(matrix_row(panel, s / width) + column + s % width * LANES, sums[s], count, streams);
        }
    }
}

INLINE void combine_panel(int64_t dim, sb_matrix panel, const float *factors, sb_matrix vectors,
                          bool streams)
{
    int64_t column = 0;
    for (; column + LANES + LANES <= dim; column += LANES + LANES) {
        combine_tile(column, LANES, 2, panel, factors, vectors, streams);
    }
    for (; column < dim; column += LANES) {
        combine_tile(column, min64(dim - column, LANES), 1, panel, factors, vectors, streams);
    }
}

INLINE void spread_samples(int64_t dim, activation in, sb_matrix product_gradient, float *factors,
                           bool streams)
{
    for (int64_t sample = 0; sample < in.value.rows; sample++) {
        sb_matrix vectors = vectors_of(in.value, sample, dim);
        sb_matrix gradient = vectors_of(in.gradient, sample, dim);
        const float *next = row_or_last(in.value, sample + 1);
        for (int64_t first = 0; first < vectors.rows; first += INTERACT_PANEL) {
            range panel = {first, min64(first + INTERACT_PANEL, vectors.rows)};
            for (int64_t i = panel.begin; i < panel.end; i++) {
                prefetch_row(next + i * dim, dim);
            }
            list_factors(factors, matrix_row(product_gradient, sample), vectors.rows, first);
            combine_panel(dim, matrix_rows(gradient, panel), factors, vectors, streams);
        }
    }
}

KERNEL void interact_backward(activation in, int64_t dim, sb_matrix product_gradient,
                              float *scratch, caching how)
{
    SPECIALISE(spread_samples, dim, in, product_gradient, scratch,
               can_stream(matrix_columns(in.gradient, 0, dim), how));
    fence();
}
