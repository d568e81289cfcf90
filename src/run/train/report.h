/* Reports a run's plan, metrics and progress as it goes. Only rank 0 has a report. */
#ifndef SB_RUN_TRAIN_REPORT_H
#define SB_RUN_TRAIN_REPORT_H

#include <shardbag/train.h>

#include "base/file.h"
#include "plan/plan.h"
#include "run/train/run_folder.h"

/* The steps since something was last reported. */
typedef struct period {
    double start; /* by clock_seconds */
    int64_t samples;
    double loss_sum;         /* over samples */
    int64_t earlier_samples; /* those of them from before the run resumed */
} period;

typedef struct report {
    const sb_train_options *options;
    const run_folder *folder;
    int64_t step_count;
    int64_t epoch_count;
    int64_t first_step;
    file *metrics;
    double start;
    int64_t samples;
    period since_metrics;
    period since_progress;
    sb_progress awaiting_evaluation;
} report;

/* Writes plan.json, cuts metrics.jsonl back to the step that the run starts from, and starts the
 * clock. `r` has its options, folder, step_count and epoch_count. */
sb_status report_start(arena *memory, report *r, const plan *p, const run_position *first);

/* Steps count from 1. `next` is where the one after it starts. */
sb_status report_step(report *r, int64_t step, cursor next, int64_t sample_count, double loss,
                      bool will_evaluate);

/* Calls on_progress now, if there have been steps since it was last called. */
void report_progress(report *r, int64_t step, cursor next);

/* Follows the report of a step that `will_evaluate`, or a start that awaits an evaluation. */
sb_status report_evaluation(report *r, const sb_evaluation *e);

/* Makes metrics.jsonl durable, before a checkpoint or the summary. Fails if another job has taken
 * the folder over. */
sb_status report_sync(const report *r);

#endif
