/* Validates an inspected batch against the tables that will look it up. */
#ifndef SB_BATCH_FIT_H
#define SB_BATCH_FIT_H

#include "batch/view.h"
#include "job/tables.h"

/* Checks that the keys are unique, and that every lookup has one that its table can pool. */
sb_status fit_features(const batch_view *view, const table_set *tables);

/* Checks that the ids are rows of the table, unless it is keyed. */
sb_status fit_ids(sb_ints ids, const sb_table *table);

/* The same for a key's ids, and that its weights are finite. */
sb_status fit_values(const feature_view *key, const sb_table *table);

/* The keys and the values, for every lookup. */
sb_status fit_batch(const batch_view *view, const table_set *tables);

#endif
