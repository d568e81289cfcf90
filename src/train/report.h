/* What a run tells its user: the files in its folder, and progress. Only rank 0 has a report. */
#ifndef SB_TRAIN_REPORT_H
#define SB_TRAIN_REPORT_H

#include <shardbag/train.h>

#include "core/file.h"
#include "plan/report.h"
#include "train/savings.h"

typedef struct schedule {
    int64_t steps_per_epoch;
    int64_t step_count;
} schedule;

/* The steps since something was last reported. */
typedef struct window {
    double start; /* by clock_seconds */
    int64_t samples;
    double loss_sum; /* over samples */
} window;

typedef struct report {
    sb_train_options options;
    schedule schedule;
    file *metrics;
    double start;
    int64_t samples;
    window since_metrics;
    window since_progress;
} report;

/* Writes plan.json, empties metrics.jsonl, and starts the clock. `options` and `schedule` are set.
 */
sb_status report_start(arena *memory, report *r, const plan *p);

/* Steps count from 1. */
sb_status report_step(report *r, int64_t step, int64_t sample_count, double loss);

/* Passes the savings on, and writes summary.json. */
sb_status report_finish(const report *r, const sb_context *context, const savings *saved,
                        const sb_train_result *result);

#endif
