/* What logits mean: probabilities, and their binary cross-entropy. */
#ifndef SB_NN_LOGITS_H
#define SB_NN_LOGITS_H

#include "base/numbers.h"
#include "base/status.h"

double probability_of(float logit);

/* Fails if a logit is not finite. The matrix's rows are contiguous. */
sb_status logits_check_finite(sb_matrix logits);

double loss_of(float logit, float label);

#endif
