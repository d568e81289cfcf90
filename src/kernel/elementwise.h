/* Kernels that are plain loops over a row. Every set compiles them for its own instructions, after
 * it has defined KERNEL and INLINE. */
#include "base/bf16.h"
#include "kernel/kernels.h"

/* Applies weight decay, if there is any. */
INLINE void shrink_row(int64_t dim, const optimizer_step *step, float *w)
{
    if (step->decay > 0) {
#pragma omp simd
        for (int64_t i = 0; i < dim; i++) {
            w[i] -= step->decay * w[i];
        }
    }
}

/* Stores a row as bf16, rounding stochastically. */
INLINE void round_row(int64_t dim, const parameters *p, int64_t step, int64_t row,
                      const float *values)
{
    uint16_t *stored = p->bf16 + row * dim;
    uint64_t step_stream = random_bits(p->rounding.stream, (uint64_t)step);
    uint32_t first = (uint32_t)random_bits(step_stream, (uint64_t)(p->rounding.first_row + row)) +
                     (uint32_t)p->rounding.first_column;
#pragma omp simd
    for (int32_t i = 0; i < (int32_t)dim; i++) {
        stored[i] = bf16_round(values[i], random_narrow_bits(first + (uint32_t)i) >> 16);
    }
}

KERNEL void activate(sb_matrix out, const float *bias, bool relu)
{
    float least = relu ? 0 : -INFINITY;
    for (int64_t row = 0; row < out.rows; row++) {
        float *values = matrix_row(out, row);
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            float value = values[i] + bias[i];
            values[i] = value < least ? least : value; /* lets NaN through, to be noticed */
        }
    }
}

KERNEL void activate_backward(activation out, float *bias_gradient, bool relu)
{
    float least = relu ? 0 : -INFINITY;
    for (int64_t row = 0; row < out.value.rows; row++) {
        const float *value = matrix_row(out.value, row);
        float *gradient = matrix_row(out.gradient, row);
#pragma omp simd
        for (int64_t i = 0; i < out.value.columns; i++) {
            float given = gradient[i];
            float passed = value[i] <= least ? 0 : given;
            gradient[i] = passed;
            bias_gradient[i] += passed;
        }
    }
}

KERNEL void cross(sb_matrix out, sb_matrix gate, const float *bias, sb_matrix x0, sb_matrix x)
{
    for (int64_t row = 0; row < out.rows; row++) {
        float *result = matrix_row(out, row);
        float *gates = matrix_row(gate, row);
        const float *first = matrix_row(x0, row);
        const float *latest = matrix_row(x, row);
#pragma omp simd
        for (int64_t i = 0; i < out.columns; i++) {
            float biased = gates[i] + bias[i];
            gates[i] = biased;
            result[i] = first[i] * biased + latest[i];
        }
    }
}

KERNEL void cross_backward(sb_matrix out_gradient, sb_matrix gate, float *bias_gradient,
                           activation x0)
{
    for (int64_t row = 0; row < gate.rows; row++) {
        const float *given = matrix_row(out_gradient, row);
        const float *first = matrix_row(x0.value, row);
        float *gates = matrix_row(gate, row);
        float *first_gradient = matrix_row(x0.gradient, row);
#pragma omp simd
        for (int64_t i = 0; i < gate.columns; i++) {
            float gate_gradient = given[i] * first[i];
            first_gradient[i] += given[i] * gates[i];
            bias_gradient[i] += gate_gradient;
            gates[i] = gate_gradient;
        }
    }
}
