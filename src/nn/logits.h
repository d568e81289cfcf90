/* What the model's outputs mean: for each kind of label, a prediction and a loss. All outputs are
 * called logits, though a squared label's is the amount itself and a Poisson label's its log. */
#ifndef SB_NN_LOGITS_H
#define SB_NN_LOGITS_H

#include "base/numbers.h"
#include "base/status.h"
#include "job/job.h"

/* The gradient of each loss by the logit is link(logit) - label. */
typedef struct loss_function {
    /* The prediction, in the label's unit. It is a finite float if the logit is. */
    double (*link)(double logit);
    /* Binary cross-entropy, half the squared error, or half the Poisson deviance. */
    double (*loss)(double logit, double label);
} loss_function;

/* Indexed by loss_kind. */
extern const loss_function LOSSES[];

/* Fails if a logit is not finite. The matrix's rows are contiguous. */
sb_status logits_check_finite(sb_matrix logits);

#endif
