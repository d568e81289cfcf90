/* Counts what deduplication saves for each feature. */
#ifndef SB_STEP_DEDUP_STATS_H
#define SB_STEP_DEDUP_STATS_H

#include <shardbag/train.h>

#include "batch/dedup.h"
#include "comm/context.h"

typedef struct dedup_stats {
    const table_set *tables;
    int64_t *counts; /* four for each feature, in one array for one reduction */
} dedup_stats;

sb_status dedup_stats_init(arena *memory, const table_set *tables, dedup_stats *s);

/* Adds this rank's latest batch. */
void dedup_stats_add_step(const dedup_stats *s, const deduplicator *d, int64_t sample_count);

/* Collective. Adds up the ranks' counts, once the steps are done. */
sb_status dedup_stats_sum(sb_context *context, const dedup_stats *s);

sb_savings dedup_stats_of(const dedup_stats *s, int64_t feature);

#endif
