/* Joining batches by samples. */
#ifndef SB_BATCH_JOIN_H
#define SB_BATCH_JOIN_H

#include "batch/view.h"

/* Makes one batch of the samples of all parts, in order, with the keys that the tables read. Each
 * part has passed batch_validate for those tables. The result is variable if any part is, and
 * weighted if any part is; with no parts it is empty. It borrows the names from `tables`. */
sb_status batch_join(arena *memory, const batch_view *parts, int64_t part_count,
                     const table_set *tables, sb_batch *joined);

#endif
