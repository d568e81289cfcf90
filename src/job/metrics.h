/* The metrics of a label, as a table, and which of them a job may go by. */
#ifndef SB_JOB_METRICS_H
#define SB_JOB_METRICS_H

#include <shardbag/metrics.h>

#include "job/job.h"

typedef enum direction { LOWER_IS_BETTER = -1, NEITHER_IS_BETTER, HIGHER_IS_BETTER } direction;

typedef struct metric {
    const char *name;
    size_t offset; /* of its double in sb_metrics */
    direction direction;
    unsigned kinds;        /* a bit for each sb_label_kind that has it */
    bool is_within_groups; /* it needs data.eval_group */
} metric;

/* A best_metric indexes it, and the metrics that choose no model follow. It ends with a NULL name.
 */
extern const metric METRICS[];

static inline double metric_get(const metric *m, const sb_metrics *of)
{
    return *(const double *)((const char *)of + m->offset);
}

static inline void metric_set(const metric *m, sb_metrics *of, double value)
{
    *(double *)((char *)of + m->offset) = value;
}

static inline bool metric_suits(const metric *m, sb_label_kind kind)
{
    return m->kinds >> kind & 1;
}

/* Whether a label of an evaluation has the metric, even if only as NaN. */
static inline bool metric_applies(const metric *m, const sb_evaluation *e, int64_t label)
{
    return metric_suits(m, e->kinds[label]) && (!m->is_within_groups || e->top > 0);
}

/* The metric that is nearest to a label's loss. Any labelled sample with some weight gives it. */
static inline const metric *metric_of_loss(sb_label_kind kind)
{
    return &METRICS[kind == SB_LABEL_AMOUNT ? BEST_BY_RMSE : BEST_BY_LOGLOSS];
}

/* A value of the metric, with its sign turned so that higher is better. */
static inline double metric_merit(const metric *m, double value)
{
    return (double)m->direction * value;
}

best_metric best_by_default(const data_config *data);

/* Refuses a best_by or a target_auc that an amount cannot have, if the first label is one. */
sb_status metrics_check_choice(const sb_job *job);

#endif
