/* Deduplication inside a lookup. Where it pays, a plain feature is replaced by its distinct bags
 * and an inverse index. */
#ifndef SB_BATCH_DEDUP_H
#define SB_BATCH_DEDUP_H

#include "base/team.h"
#include "batch/probe.h"
#include "batch/view.h"
#include "job/tables.h"

extern const char *const DEDUP_NAMES[];

/* One of the features that the tables read, before and after deduplication. */
typedef struct sent_feature {
    bool is_left_out; /* set by the caller; then the rest is not filled in */
    const feature_view *given;
    feature_view sent; /* the same, or its distinct bags in the buffers below */
    int64_t dims;      /* the sum over all the tables that read it */
    bool is_attended;  /* in any of them */
    distinct_buffers distinct;
    uint32_t *offsets;
    char *ids;
    float *weights;
} sent_feature;

typedef struct deduplicator {
    sb_dedup mode;
    /* An empty bag is never sent. But in an unexpanded output it has a row, and it keeps its sample
     * from the groups of a dense model, so there equal ones count as repeats. */
    bool counts_empty_bags;
    sent_feature *features; /* one for each of the table set's feature_names */
    team team;
    probe_scratch *scratch; /* for each thread */
} deduplicator;

sb_status dedup_check_mode(sb_dedup mode);

sb_status dedup_init(arena *memory, const table_set *tables, sb_dedup mode, team threads,
                     deduplicator *d);

/* Sets `given` and `sent` of every feature that is not left out. Each has passed fit_feature. */
sb_status dedup_batch(arena *memory, deduplicator *d, const table_set *tables,
                      const batch_view *batch);

#endif
