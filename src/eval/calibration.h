/* How often samples are positive, against how probable the model says that they are. */
#ifndef SB_EVAL_CALIBRATION_H
#define SB_EVAL_CALIBRATION_H

#include <shardbag/metrics.h>

#include "eval/ranking.h"
#include "format/json.h"

enum { CALIBRATION_BINS = 20 };

typedef struct calibration_bin {
    double weight;    /* of its samples; above 0 */
    double predicted; /* their mean probability */
    double observed;  /* the fraction of them that are positive */
} calibration_bin;

/* Bins of about equal weight, by rising probability. Tied scores share a bin, so there may be fewer
 * than CALIBRATION_BINS. */
typedef struct calibration_curve {
    int64_t count;
    calibration_bin bins[CALIBRATION_BINS];
} calibration_curve;

typedef struct label_curves {
    calibration_curve labels[SB_MAX_LABELS];
} label_curves;

/* Collective. The samples must have some weight. */
sb_status calibration_compute(sb_context *context, const ranking *r, calibration_curve *curve);

/* As evaluation_to_json, with the bins of each label beside its metrics. */
json_t *calibrated_evaluation_to_json(const sb_evaluation *e, const label_curves *curves);

#endif
