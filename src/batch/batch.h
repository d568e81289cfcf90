/* The batch object. It only describes arrays and caches nothing derived from them, so a caller may
 * refill them between calls. */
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

/* Where a rank's samples are in the batch of all ranks. */
typedef struct batch_place {
    int64_t global_count;
    int64_t first_sample;
} batch_place;

static inline bool arrays_have_offsets(const sb_batch_arrays *arrays)
{
    return arrays->offsets.count != 0;
}

/* An empty array counts as absent. A batch with neither lengths nor offsets has no bags. */
static inline bool arrays_have_lengths(const sb_batch_arrays *arrays)
{
    return arrays->lengths.count != 0 || !arrays_have_offsets(arrays);
}

static inline int64_t arrays_bag_count(const sb_batch_arrays *arrays)
{
    return arrays_have_lengths(arrays) ? arrays->lengths.count : arrays->offsets.count - 1;
}

/* Returns the status. After an error it destroys the new batch and leaves NULL. */
sb_status batch_discard_on_error(sb_status status, sb_batch **made);

#endif
