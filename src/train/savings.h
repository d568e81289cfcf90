/* Counts what deduplication saves for each feature. */
#ifndef SB_TRAIN_SAVINGS_H
#define SB_TRAIN_SAVINGS_H

#include <shardbag/train.h>

#include "batch/dedup.h"
#include "dist/context.h"

typedef struct savings {
    const table_set *tables;
    int64_t *counts; /* a few for each of their keys, side by side for one reduction */
} savings;

sb_status savings_init(arena *memory, const table_set *tables, savings *s);

/* Adds this rank's latest batch. */
void savings_add_step(const savings *s, const deduplicator *d, int64_t sample_count);

/* Collective. Adds up the ranks' counts, once the steps are done. */
sb_status savings_sum(sb_context *context, const savings *s);

sb_savings savings_of(const savings *s, int64_t key);

#endif
