/* Probabilities and losses, in forms that do not overflow for large logits. */
#include "nn/logits.h"

#include <math.h>

double probability_of(float logit)
{
    return 1 / (1 + exp(-(double)logit));
}

sb_status logits_check_finite(sb_matrix logits)
{
    return floats_find_not_finite(logits.data, logits.rows * logits.columns) < 0
               ? SB_OK
               : status_new(SB_ERROR_DIVERGED,
                            "the model's scores are not finite; look for a huge dense value or id "
                            "weight in the data, or train with lower learning rates");
}

double loss_of(float logit, float label)
{
    double z = logit;
    return fmax(z, 0) - z * label + log1p(exp(-fabs(z)));
}
