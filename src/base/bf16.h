/* bfloat16: the upper half of a float's bits. */
#ifndef SB_BASE_BF16_H
#define SB_BASE_BF16_H

#include "base/numbers.h"

static inline float bf16_widen(uint16_t half)
{
    uint32_t bits = (uint32_t)half << 16;
    float value = 0;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static inline uint32_t float_bits(float value)
{
    uint32_t bits = 0;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

/* Adds `addend`, which is below 2^16, to the float's bits and drops their lower half. A uniformly
 * random addend gives stochastic rounding, whose mean is exact. NaN stays NaN. */
static inline uint16_t bf16_round(float value, uint32_t addend)
{
    return (uint16_t)((isnan(value) ? float_bits(NAN) : float_bits(value) + addend) >> 16);
}

/* Ties go to the even neighbour. */
static inline uint16_t bf16_nearest(float value)
{
    return bf16_round(value, 0x7fff + (float_bits(value) >> 16 & 1));
}

static inline void bf16_narrow_all(uint16_t *to, const float *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        to[i] = bf16_nearest(from[i]);
    }
}

static inline void bf16_widen_all(float *to, const uint16_t *from, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        to[i] = bf16_widen(from[i]);
    }
}

static inline bool bf16_are_finite(const uint16_t *values, int64_t count)
{
    int all_finite = 1;
    for (int64_t i = 0; i < count; i++) {
        all_finite &= (values[i] & 0x7f80) != 0x7f80;
    }
    return all_finite;
}

#endif
