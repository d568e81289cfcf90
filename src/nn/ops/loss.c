/* The loss and its gradient, in forms that do not overflow for large logits. */
#include "nn/ops/loss.h"

#include <math.h>

double probability_of(float logit)
{
    return 1 / (1 + exp(-(double)logit));
}

sb_status logits_check_finite(sb_matrix logits)
{
    return floats_find_not_finite(logits.data, logits.rows * logits.columns) < 0
               ? SB_OK
               : status_new(
                     SB_ERROR_DIVERGED,
                     "the model's scores are not finite; train it with lower learning rates");
}

double loss_of(float logit, float label)
{
    double z = logit;
    return fmax(z, 0) - z * label + log1p(exp(-fabs(z)));
}

double loss_backward(activation logits, sb_matrix labels, loss_weights weights)
{
    double share = 0;
    for (int64_t i = 0; i < labels.rows; i++) {
        double of_sample =
            (weights.of_samples ? weights.of_samples[i] : 1) / (double)weights.global_count;
        for (int64_t head = 0; head < labels.columns; head++) {
            float logit = matrix_row(logits.value, i)[head];
            float label = matrix_row(labels, i)[head];
            double weight = of_sample * weights.of_labels[head];
            matrix_row(logits.gradient, i)[head] =
                (float)((probability_of(logit) - label) * weight);
            share += loss_of(logit, label) * weight;
        }
    }
    return share;
}
