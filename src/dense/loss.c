/* The loss and its gradient, in forms that do not overflow for large logits. */
#include "dense/loss.h"

#include <math.h>

double probability_of(float logit)
{
    return 1 / (1 + exp(-(double)logit));
}

double loss_of(float logit, float label)
{
    double z = logit;
    return fmax(z, 0) - z * label + log1p(exp(-fabs(z)));
}

double loss_backward(activation logits, const float *labels, const float *weights,
                     int64_t global_count)
{
    double share = 0;
    for (int64_t i = 0; i < logits.value.rows; i++) {
        float logit = logits.value.data[i];
        double weight = (weights ? weights[i] : 1) / (double)global_count;
        logits.gradient.data[i] = (float)((probability_of(logit) - labels[i]) * weight);
        share += loss_of(logit, labels[i]) * weight;
    }
    return share;
}
