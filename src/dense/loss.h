/* Binary cross-entropy on logits. */
#ifndef SB_DENSE_LOSS_H
#define SB_DENSE_LOSS_H

#include "kernel/activation.h"

double probability_of(float logit);

double loss_of(float logit, float label);

/* Sets logits.gradient for the mean loss over `global_count` samples, and returns these samples'
 * share of that mean. NULL weights are ones. */
double loss_backward(activation logits, const float *labels, const float *weights,
                     int64_t global_count);

#endif
