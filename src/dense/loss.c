/* The loss and its gradient, in forms that do not overflow for large logits. */
#include "dense/loss.h"

#include <math.h>

double loss_of(float logit, float label)
{
    double z = logit;
    return fmax(z, 0) - z * label + log1p(exp(-fabs(z)));
}

double loss_backward(activation logits, const float *labels, int64_t global_count)
{
    double share = 0;
    for (int64_t i = 0; i < logits.value.rows; i++) {
        float logit = logits.value.data[i];
        double probability = 1 / (1 + exp(-(double)logit));
        logits.gradient.data[i] = (float)((probability - labels[i]) / (double)global_count);
        share += loss_of(logit, labels[i]) / (double)global_count;
    }
    return share;
}
