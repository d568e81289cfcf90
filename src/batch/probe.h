/* Estimates from a random sample how many of a feature's bags are repeats. */
#ifndef SB_BATCH_PROBE_H
#define SB_BATCH_PROBE_H

#include "batch/distinct.h"

/* Zero is ready for probe_reserve. Features use it in turn. */
typedef struct probe_scratch {
    int64_t bag_count; /* `drawn` depends only on this, and is kept while it stays */
    uint32_t *drawn;
    int64_t drawn_count;
    uint32_t *filled; /* the drawn bags that have an id */
    distinct_buffers distinct;
    bag_index index; /* large enough to search the whole feature too */
} probe_scratch;

typedef struct probe_result {
    double repeated_bags; /* non-empty bags that equal an earlier one */
    double repeated_ids;  /* the ids in those bags */
    double empty_bags;
} probe_result;

/* Makes room for a feature with up to this many bags. */
sb_status probe_reserve(arena *memory, int64_t bag_count, probe_scratch *scratch);

/* Samples about 4 sqrt(n) of the n bags. The result depends only on the feature's bags. */
probe_result probe_feature(probe_scratch *scratch, const feature_view *feature);

#endif
