/* Estimates how many of a key's bags are repeats, without reading most of them. */
#ifndef SB_BATCH_PROBE_H
#define SB_BATCH_PROBE_H

#include "batch/distinct.h"

/* Zero is ready. All keys use it in turn. */
typedef struct probe_scratch {
    int64_t bag_count; /* which alone decides the draw */
    uint32_t *drawn;
    int64_t drawn_count;
    uint32_t *filled; /* the drawn bags that have an id */
    distinct_buffers distinct;
} probe_scratch;

typedef struct probe_result {
    double repeated_bags; /* those with an id that equal an earlier one */
    double repeated_ids;  /* in those */
} probe_result;

/* Looks at some 4 sqrt(n) of n bags. The result depends on the key's bags alone. */
sb_status probe_key(arena *memory, bag_index *index, probe_scratch *scratch, const key_view *key,
                    probe_result *result);

#endif
