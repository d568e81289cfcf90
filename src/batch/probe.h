/* Estimates how many of a key's bags are repeats, without reading most of them. */
#ifndef SB_BATCH_PROBE_H
#define SB_BATCH_PROBE_H

#include "batch/distinct.h"

/* Zero is ready for probe_reserve. Keys use it in turn. */
typedef struct probe_scratch {
    int64_t bag_count; /* which alone decides the draw */
    uint32_t *drawn;
    int64_t drawn_count;
    uint32_t *filled; /* the drawn bags that have an id */
    distinct_buffers distinct;
    bag_index index; /* with room for a search of the whole key too */
} probe_scratch;

typedef struct probe_result {
    double repeated_bags; /* those with an id that equal an earlier one */
    double repeated_ids;  /* in those */
} probe_result;

/* Makes room for a key with up to this many bags. */
sb_status probe_reserve(arena *memory, int64_t bag_count, probe_scratch *scratch);

/* Looks at some 4 sqrt(n) of n bags. The result depends on the key's bags alone. */
probe_result probe_key(probe_scratch *scratch, const feature_view *key);

#endif
