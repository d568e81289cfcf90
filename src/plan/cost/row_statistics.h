/* Counts the distinct rows that a sample batch uses in a table, and finds where they lie. */
#ifndef SB_PLAN_COST_ROW_STATISTICS_H
#define SB_PLAN_COST_ROW_STATISTICS_H

#include "batch/view.h"
#include "job/tables.h"
#include "plan/cost/curve.h"

typedef struct table_statistics {
    /* Heaps' law: n samples use `rows_met * (n / samples)^growth` distinct rows. */
    double rows_met;
    double samples;
    double growth;
    work_curve curve;
} table_statistics;

/* A step is the first `step_samples` of the sample. Adds the distinct rows of each of the table's
 * features in that step to `by_feature`. */
sb_status measure_rows(const sb_table *table, const batch_view *sample, int64_t step_samples,
                       table_statistics *t, double *by_feature);

#endif
