/* Predictions and losses, in forms that do not overflow for large logits. */
#include "nn/logits.h"

#include <math.h>

/* Its exponential is well within a float. */
static const double MOST_LOG_COUNT = 80;

static double probability_of(double logit)
{
    return 1 / (1 + exp(-logit));
}

static double logistic_loss(double logit, double label)
{
    return fmax(logit, 0) - logit * label + log1p(exp(-fabs(logit)));
}

static double amount_of(double logit)
{
    return logit;
}

static double squared_loss(double logit, double label)
{
    return (logit - label) * (logit - label) / 2;
}

static double count_of(double logit)
{
    return exp(logit > MOST_LOG_COUNT ? MOST_LOG_COUNT : logit);
}

static double poisson_loss(double logit, double label)
{
    return count_of(logit) - label + (label > 0 ? label * (log(label) - logit) : 0);
}

const loss_function LOSSES[] = {
    [LOSS_LOGISTIC] = {probability_of, logistic_loss},
    [LOSS_SQUARED] = {amount_of, squared_loss},
    [LOSS_POISSON] = {count_of, poisson_loss},
};

sb_status logits_check_finite(sb_matrix logits)
{
    return floats_find_not_finite(logits.data, logits.rows * logits.columns) < 0
               ? SB_OK
               : status_new(SB_ERROR_DIVERGED,
                            "the model's scores are not finite; look for a huge dense value or id "
                            "weight in the data, or train with lower learning rates");
}
