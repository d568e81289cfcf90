/* The quality of predictions that are spread over the ranks. */
#ifndef SB_EVAL_METRICS_H
#define SB_EVAL_METRICS_H

#include <shardbag/train.h>

#include "batch/batch.h"
#include "eval/auc.h"

/* Each is a sum of the samples' weights, times what it names. */
typedef enum metric_sum {
    SUM_WEIGHTS,
    SUM_LABELS,
    SUM_PROBABILITIES,
    SUM_LOSSES,
    SUM_ERRORS,
    SUM_COUNT
} metric_sum;

/* This rank's predictions of one label. Zero is none. */
typedef struct predictions {
    scored *scores;
    int64_t count;
    double sums[SUM_COUNT];
} predictions;

/* `scores` has room for them. */
void predictions_add(predictions *p, const samples *s, sb_matrix logits, int64_t label);

/* Collective. Fails if the loss is not finite. Sets all but the name. */
sb_status metrics_compute(sb_context *context, const predictions *p, sb_metrics *metrics);

#endif
