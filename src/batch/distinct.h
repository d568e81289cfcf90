/* Finds equal bags: by hash, confirmed by comparing their ids and weights. */
#ifndef SB_BATCH_DISTINCT_H
#define SB_BATCH_DISTINCT_H

#include "batch/excerpt.h"

/* Scratch for one search. Zero is ready for distinct_reserve. Features use it in turn, so that it
 * stays in cache. A bag is named by its position in the excerpt. */
typedef struct bag_index {
    uint32_t *slots;
    uint64_t *hashes;  /* of each bag */
    uint32_t *numbers; /* of each bag among the distinct ones */
} bag_index;

/* What the result of distinct_bags points at. Zero is ready, and the memory is reused. */
typedef struct distinct_buffers {
    uint32_t *bags;
    uint32_t *inverse;
} distinct_buffers;

/* Makes room for an excerpt with no more bags and samples than this one. */
sb_status distinct_reserve(arena *memory, const excerpt *e, bag_index *index,
                           distinct_buffers *result);

/* Keeps the first of each set of equal bags in the excerpt, and points all their samples at it. */
void distinct_bags(bag_index index, distinct_buffers result, excerpt *e);

#endif
