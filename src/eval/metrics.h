/* The quality of predictions that are spread over the ranks. */
#ifndef SB_EVAL_METRICS_H
#define SB_EVAL_METRICS_H

#include <shardbag/metrics.h>

#include "batch/batch.h"
#include "eval/calibration.h"
#include "format/json.h"

/* This rank's predictions of one label, also for the samples that lack it. */
typedef struct predictions {
    loss_kind loss;
    scored *scores;
    int64_t count;
} predictions;

/* What is known of each label beside an sb_evaluation. Checkpoints do not keep it. */
typedef struct label_details {
    sb_label_stats stats[SB_MAX_LABELS];
    calibration_curve curves[SB_MAX_LABELS];
} label_details;

/* Appends a batch's predictions. The caller has made room in p->scores. */
void predictions_add(predictions *p, const samples *s, sb_matrix logits, int64_t label);

/* Collective. Sets one label's kind, its details, and its metrics that need no groups; the others
 * become NaN. Fails if a score is not finite, or all weights are 0. */
sb_status metrics_compute(sb_context *context, const predictions *p, int64_t label,
                          sb_evaluation *e, label_details *details);

/* As evaluation_to_json, with the details of each label beside its metrics. */
json_t *detailed_evaluation_to_json(const sb_evaluation *e, const label_details *details);

#endif
