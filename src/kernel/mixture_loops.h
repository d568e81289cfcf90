/* The kernels that mix experts. They are plain loops, as in dense_loops.h. */
#include "kernel/dense_loops.h"
#include "kernel/softmax.h"

INLINE void add_share(sb_dtype type, float *sum, bool adds, float share, const void *row,
                      int64_t width)
{
    if (adds) { // NOLINT(bugprone-branch-clone): it does not look inside OpenMP's loops
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            sum[i] += share * element(type, row, i);
        }
    } else {
#pragma omp simd
        for (int64_t i = 0; i < width; i++) {
            sum[i] = share * element(type, row, i);
        }
    }
}

KERNEL void mix(sb_matrix out, mixture m)
{
    for (int64_t row = 0; row < out.rows; row++) {
        softmax_in_place(matrix_row(m.gate, row), m.gate.columns);
    }
    for (int64_t row = 0; row < out.rows; row++) {
        for (int64_t e = 0; e < m.gate.columns; e++) {
            FOR_TYPE(add_share, m.experts[e].type, matrix_row(out, row), e > 0,
                     matrix_row(m.gate, row)[e], typed_at(m.experts[e], row, 0), out.columns);
        }
    }
}

INLINE float slope_of_share(sb_dtype type, const void *expert, const float *given, int64_t width)
{
    float sum = 0;
#pragma omp simd reduction(+ : sum)
    for (int64_t i = 0; i < width; i++) {
        sum += given[i] * element(type, expert, i);
    }
    return sum;
}

KERNEL void mix_backward(sb_matrix gate_gradient, const gradient_sink *sinks,
                         sb_matrix out_gradient, mixture m)
{
    int64_t width = out_gradient.columns;
    for (int64_t row = 0; row < out_gradient.rows; row++) {
        const float *given = matrix_row(out_gradient, row);
        const float *shares = matrix_row(m.gate, row);
        float *slopes = matrix_row(gate_gradient, row);
        for (int64_t e = 0; e < m.gate.columns; e++) {
            slopes[e] = FOR_TYPE(slope_of_share, m.experts[e].type, typed_at(m.experts[e], row, 0),
                                 given, width);
            add_share(SB_FP32, indexed_row(sinks[e].rows, row), sinks[e].adds, shares[e], given,
                      width);
        }
        softmax_backward(slopes, shares, m.gate.columns);
    }
}

#define MIXTURE_LOOPS .mix = mix, .mix_backward = mix_backward
