/* The exact area under the ROC curve of scores that are spread over the ranks. */
#ifndef SB_EVAL_AUC_H
#define SB_EVAL_AUC_H

#include "comm/context.h"

typedef struct scored {
    float score;  /* not NaN */
    float weight; /* below 0 for a negative sample */
} scored;

/* Collective. The chance that a positive outscores a negative, by weight and with ties counting
 * half; NaN unless there are both. */
sb_status auc_compute(sb_context *context, const scored *mine, int64_t count, double *auc);

#endif
