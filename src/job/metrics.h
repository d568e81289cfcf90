/* The metrics of a label, as a table. */
#ifndef SB_JOB_METRICS_H
#define SB_JOB_METRICS_H

#include <shardbag/metrics.h>

typedef enum direction { LOWER_IS_BETTER = -1, NEITHER_IS_BETTER, HIGHER_IS_BETTER } direction;

typedef struct metric {
    const char *name;
    size_t offset; /* of its double in sb_metrics */
    direction direction;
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

/* Whether an evaluation has the metric, even if only as NaN. */
static inline bool metric_applies(const metric *m, const sb_evaluation *e)
{
    return !m->is_within_groups || e->top > 0;
}

/* A value of the metric, with its sign turned so that higher is better. */
static inline double metric_merit(const metric *m, double value)
{
    return (double)m->direction * value;
}

#endif
