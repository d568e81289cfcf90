/* A batch is a description of arrays, and nothing derived from them, so nothing can go stale. */
#ifndef SB_BATCH_BATCH_H
#define SB_BATCH_BATCH_H

#include <shardbag/batch.h>

#include "base/arena.h"

/* The most samples, bags or ids in one rank's batch. */
enum { MAX_BATCH_ITEMS = INT32_MAX };

struct sb_batch {
    arena memory; /* of a public handle; empty in a batch that is a member of something else */
    sb_batch_arrays arrays;
};

/* One rank's share of a step. What a step does not need may be empty. */
typedef struct samples {
    int64_t count;
    sb_batch batch;
    sb_matrix dense;
    sb_matrix labels;   /* with no gaps */
    float *weights;     /* of each sample's loss, or NULL */
    sb_matrix gradient; /* of the pooled output, for a step with no model */
} samples;

/* Returns the status. After an error it destroys the new batch and leaves NULL. */
sb_status batch_discard_on_error(sb_status status, sb_batch **made);

#endif
