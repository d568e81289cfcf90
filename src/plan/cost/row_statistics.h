/* Counts the rows that a sample meets in a table. */
#ifndef SB_PLAN_COST_ROW_STATISTICS_H
#define SB_PLAN_COST_ROW_STATISTICS_H

#include "plan/cost/statistics.h"

/* Fills in the table's statistics, and the distinct_rows of its features, which have their
 * bag_size. A step is the first `step_samples` of the sample. */
sb_status measure_rows(const sb_table *table, const batch_view *sample, int64_t step_samples,
                       table_statistics *t, feature_statistics *features);

#endif
