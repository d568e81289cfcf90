/* Validates an inspected batch against the tables that will look it up. */
#ifndef SB_BATCH_FIT_H
#define SB_BATCH_FIT_H

#include "batch/view.h"
#include "job/tables.h"

/* Checks that the batch has the feature, in a form that the table can pool, and no feature twice.
 */
sb_status fit_feature(const batch_view *view, const table_feature *wanted);

/* Checks that the ids are rows of the table, unless it is keyed. */
sb_status fit_ids(sb_ints ids, const sb_table *table);

/* fit_ids for a feature's ids. Also checks that its weights are finite. */
sb_status fit_values(const feature_view *feature, const sb_table *table);

/* fit_feature and fit_values, for every feature of every table. */
sb_status fit_batch(const batch_view *view, const table_set *tables);

#endif
