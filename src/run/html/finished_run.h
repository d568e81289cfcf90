/* What the page is made from, and the metrics that it shows. */
#ifndef SB_RUN_HTML_FINISHED_RUN_H
#define SB_RUN_HTML_FINISHED_RUN_H

#include <shardbag/train.h>

#include "format/json.h"
#include "job/labels.h"
#include "plan/cost/prediction.h"

typedef struct finished_run {
    const char *name; /* of its folder, in UTF-8 */
    const sb_job *job;
    const plan *plan;
    const json_t *summary; /* as in summary.json */
    span metrics;          /* the text of metrics.jsonl */
    /* The loss of the steps after `curve_start`, which in a short run is finer than `metrics`. */
    const sb_loss_curve *curve;
    int64_t curve_start;
} finished_run;

typedef struct shown_metric {
    const char *key; /* in an evaluation's JSON */
    const char *title;
    const char *hint; /* how to read it */
    bool is_within_groups;
    bool has_curve;
    bool has_unit; /* the label's own, so labels cannot share a chart */
} shown_metric;

enum { SHOWN_LOGLOSS = 1, SHOWN_METRIC_COUNT = 11 };
extern const shown_metric SHOWN_METRICS[SHOWN_METRIC_COUNT];

static inline int64_t run_label_count(const finished_run *run)
{
    return data_label_count(&run->job->data);
}

static inline const char *run_label(const finished_run *run, int64_t number)
{
    return data_label(&run->job->data, number).name;
}

static inline bool run_label_is_amount(const finished_run *run, int64_t number)
{
    return loss_is_of_amount(data_label(&run->job->data, number).loss);
}

/* One label's part of an evaluation, or NULL. */
const json_t *run_label_metrics(const finished_run *run, const json_t *evaluation, int64_t label);

/* How many of an evaluation's samples have the label. */
double run_label_samples(const finished_run *run, const json_t *evaluation, int64_t label);

#endif
