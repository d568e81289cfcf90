/* Finds equal bags: by hash, confirmed by comparing their ids and weights. */
#ifndef SB_BATCH_DISTINCT_H
#define SB_BATCH_DISTINCT_H

#include "batch/excerpt.h"

typedef struct numbered_bag {
    uint64_t hash;
    uint32_t bag;
} numbered_bag;

/* A hash table of bags, and what a search needs beside it. Zero is ready. All keys use it in turn,
 * so that it stays in cache. */
typedef struct bag_index {
    uint32_t *slots;
    numbered_bag *firsts; /* by number */
    uint64_t *hashes;     /* of each bag */
    uint32_t *numbers;    /* of each bag */
} bag_index;

/* What the result of distinct_bags points at. Zero is ready, and the memory is reused. */
typedef struct distinct_buffers {
    uint32_t *bags;
    uint32_t *inverse;
} distinct_buffers;

/* Leaves the first of each set of equal bags in the excerpt, and gives it all their samples. */
sb_status distinct_bags(arena *memory, bag_index *index, distinct_buffers *result, excerpt *e);

#endif
