/* Finds the rows and words that have changed since an earlier step, for a delta. */
#ifndef SB_STORE_CHECKPOINT_CHANGES_H
#define SB_STORE_CHECKPOINT_CHANGES_H

#include "store/checkpoint/checkpoint.h"

/* Collective. Lists, in rising order, the rows of one table that changed after step `since`. They
 * last as long as the checkpoint. */
sb_status changes_list_rows(sb_context *context, const checkpoint *c, int64_t table, int64_t since,
                            size_list *rows);

/* Local. A codebook with just the words of those rows, which are given for each table. */
sb_status changes_list_words(arena *memory, const sb_job *job, const codebook *whole,
                             const size_list *rows, codebook *changed);

#endif
