/* Binary cross-entropy on logits. */
#ifndef SB_NN_OPS_LOSS_H
#define SB_NN_OPS_LOSS_H

#include "kernel/activation.h"

double probability_of(float logit);

/* Fails if a logit is not finite. The matrix's rows are contiguous. */
sb_status logits_check_finite(sb_matrix logits);

double loss_of(float logit, float label);

typedef struct loss_weights {
    const float *of_samples; /* NULL for ones */
    const double *of_labels;
    int64_t global_count; /* of the samples that the mean is over */
} loss_weights;

/* A sample's loss is the weighted sum over its labels. Sets logits.gradient for the mean of that,
 * and returns these samples' share of the mean. */
double loss_backward(activation logits, sb_matrix labels, loss_weights weights);

#endif
