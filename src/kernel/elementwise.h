/* The parts of an update that are plain loops. Every set compiles them for its own instructions,
 * after it has defined KERNEL and INLINE. */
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
