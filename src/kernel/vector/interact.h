/* Vector kernels for DLRM's dot interaction. */
#include "kernel/vector/rows.h"

INLINE void dot_pairs(int64_t dim, float *products, sb_matrix vectors)
{
    for (int64_t i = 0; i < vectors.rows; i++) {
        for (int64_t j = i + 1; j < vectors.rows; j++) {
            *products++ = dot(dim, matrix_row(vectors, i), matrix_row(vectors, j));
        }
    }
}

KERNEL void interact(float *products, sb_matrix vectors)
{
    SPECIALISE(dot_pairs, vectors.columns, products, vectors);
}

INLINE void spread_pairs(int64_t dim, sb_matrix gradient, const float *product_gradient,
                         sb_matrix vectors)
{
    for (int64_t i = 0; i < vectors.rows; i++) {
        for (int64_t j = i + 1; j < vectors.rows; j++) {
            vector g = splat(*product_gradient++);
            ACROSS_ROW(dim, add_scaled, matrix_row(gradient, i), g, matrix_row(vectors, j));
            ACROSS_ROW(dim, add_scaled, matrix_row(gradient, j), g, matrix_row(vectors, i));
        }
    }
}

KERNEL void interact_backward(sb_matrix gradient, const float *product_gradient, sb_matrix vectors)
{
    matrix_clear(gradient);
    SPECIALISE(spread_pairs, vectors.columns, gradient, product_gradient, vectors);
}
