/* Applies dropout. The backward pass draws a mask again, so that none is stored. */
#include "nn/ops/dropout.h"

#include "base/random.h"

void dropout_apply(dropout d, int64_t layer, sb_matrix rows)
{
    if (d.rate == 0) {
        return;
    }
    uint64_t stream = random_bits(d.stream, (uint64_t)layer);
    uint32_t least_kept = (uint32_t)(d.rate * 0x1p32);
    float scale = (float)(1 / (1 - d.rate));
    for (int64_t row = 0; row < rows.rows; row++) {
        uint32_t first = (uint32_t)random_bits(stream, (uint64_t)(d.first_sample + row));
        float *values = matrix_row(rows, row);
#pragma omp simd
        for (int32_t i = 0; i < (int32_t)rows.columns; i++) {
            float scaled = values[i] * scale;
            values[i] = random_narrow_bits(first + (uint32_t)i) >= least_kept ? scaled : 0;
        }
    }
}
