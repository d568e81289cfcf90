/* The softmax of a list of numbers, and its backward. */
#ifndef SB_KERNEL_SOFTMAX_H
#define SB_KERNEL_SOFTMAX_H

#include <math.h>
#include <stdint.h>

/* With the largest logit at zero, no power overflows. A NaN spoils the whole list. */
static inline void softmax_in_place(float *numbers, int64_t count)
{
    float largest = -INFINITY;
    for (int64_t i = 0; i < count; i++) {
        largest = numbers[i] > largest ? numbers[i] : largest;
    }
    double sum = 0;
    for (int64_t i = 0; i < count; i++) {
        numbers[i] = expf(numbers[i] - largest);
        sum += numbers[i];
    }
    for (int64_t i = 0; i < count; i++) {
        numbers[i] /= (float)sum;
    }
}

/* Turns the gradients of the shares into those of the logits. */
static inline void softmax_backward(float *gradients, const float *shares, int64_t count)
{
    double mean = 0;
    for (int64_t i = 0; i < count; i++) {
        mean += (double)shares[i] * gradients[i];
    }
    for (int64_t i = 0; i < count; i++) {
        gradients[i] = shares[i] * (gradients[i] - (float)mean);
    }
}

#endif
