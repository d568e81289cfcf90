/* The quality of predictions that are spread over the ranks. */
#ifndef SB_EVAL_METRICS_H
#define SB_EVAL_METRICS_H

#include <shardbag/metrics.h>

#include "batch/batch.h"
#include "eval/calibration.h"

/* Sums over the samples, each term multiplied by the sample's weight. */
typedef enum metric_sum {
    SUM_WEIGHTS,
    SUM_LABELS,
    SUM_PROBABILITIES,
    SUM_LOSSES,
    SUM_ERRORS,
    SUM_COUNT
} metric_sum;

/* This rank's predictions of one label. It starts as zero. */
typedef struct predictions {
    scored *scores;
    int64_t count;
    double sums[SUM_COUNT];
} predictions;

/* Appends a batch's predictions. The caller has made room in p->scores. */
void predictions_add(predictions *p, const samples *s, sb_matrix logits, int64_t label);

/* Collective. Sets the curve, and the metrics that need no groups; the others become NaN. Fails if
 * the loss is not finite, or all weights are 0. */
sb_status metrics_compute(sb_context *context, const predictions *p, sb_metrics *metrics,
                          calibration_curve *curve);

#endif
