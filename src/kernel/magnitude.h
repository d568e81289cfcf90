/* The largest absolute value among floats. Without their signs, floats are in the order of their
 * bits, with NaN above infinity, so the result is finite only if they all are. */
#ifndef SB_KERNEL_MAGNITUDE_H
#define SB_KERNEL_MAGNITUDE_H

#include "base/bf16.h"

static inline float largest_magnitude(const float *values, int64_t count)
{
    int32_t most = 0;
    for (int64_t i = 0; i < count; i++) {
        int32_t bits = (int32_t)(float_bits(values[i]) & INT32_MAX);
        most = bits > most ? bits : most;
    }
    float largest = 0;
    memcpy(&largest, &most, sizeof largest);
    return largest;
}

static inline float larger_magnitude(float a, float b)
{
    return largest_magnitude((const float[]){a, b}, 2);
}

#endif
