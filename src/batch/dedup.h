/* Deduplication inside a step: decides for each key, and replaces it by its distinct bags. */
#ifndef SB_BATCH_DEDUP_H
#define SB_BATCH_DEDUP_H

#include "base/team.h"
#include "batch/probe.h"
#include "batch/view.h"
#include "job/tables.h"

extern const char *const DEDUP_NAMES[];

/* One of the keys that the tables read. */
typedef struct sent_feature {
    const feature_view *given;
    feature_view sent; /* the same, or its distinct bags in the buffers below */
    int64_t dims;      /* of all the tables that read it */
    distinct_buffers distinct;
    uint32_t *offsets;
    char *ids;
    float *weights;
} sent_feature;

typedef struct deduplicator {
    sb_dedup mode;
    sent_feature *features; /* as in the table set */
    team team;
    probe_scratch *scratch; /* for each thread */
} deduplicator;

sb_status dedup_check_mode(sb_dedup mode);

sb_status dedup_init(arena *memory, const table_set *tables, sb_dedup mode, team threads,
                     deduplicator *d);

/* Sets every key's `given` and `sent`. The batch has passed fit_features. */
sb_status dedup_batch(arena *memory, deduplicator *d, const table_set *tables,
                      const batch_view *batch);

#endif
