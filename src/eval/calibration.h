/* The mean label of samples with similar scores, against their mean prediction. */
#ifndef SB_EVAL_CALIBRATION_H
#define SB_EVAL_CALIBRATION_H

#include "eval/ranking.h"
#include "format/json.h"
#include "job/job.h"

enum { CALIBRATION_BINS = 20 };

typedef struct calibration_bin {
    double weight;    /* of its samples; above 0 */
    double predicted; /* their mean prediction */
    double observed;  /* their mean label */
} calibration_bin;

/* Bins of about equal weight, by rising prediction. Tied scores share a bin, so there may be fewer
 * than CALIBRATION_BINS. */
typedef struct calibration_curve {
    int64_t count;
    calibration_bin bins[CALIBRATION_BINS];
} calibration_curve;

/* Collective. There are no bins if the labelled samples have no weight. */
sb_status calibration_compute(sb_context *context, const ranking *r, loss_kind loss,
                              calibration_curve *curve);

/* The caller owns the reference. */
json_t *calibration_to_json(const calibration_curve *curve);

#endif
