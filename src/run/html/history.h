/* A run's loss and evaluations from its first step to its last, thinned to what a chart can show.
 */
#ifndef SB_RUN_HTML_HISTORY_H
#define SB_RUN_HTML_HISTORY_H

#include "run/html/chart.h"
#include "run/html/finished_run.h"

/* Each has a colour of its own. */
enum { MAX_CHARTED_LABELS = COLOUR_COUNT };

typedef struct run_history {
    axis steps;
    double best_step; /* by train.best_by; 0 if there was no evaluation before the last step */
    chart_series loss;
    chart_series evaluations[SHOWN_METRIC_COUNT][MAX_CHARTED_LABELS];
} run_history;

/* `history` starts as zero. Lines that cannot be read are passed over. */
void history_read(const finished_run *run, run_history *history);

#endif
