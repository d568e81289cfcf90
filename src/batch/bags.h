/* Validates where one key's bags lie in a batch: its strides, and its lengths or offsets. */
#ifndef SB_BATCH_BAGS_H
#define SB_BATCH_BAGS_H

#include "batch/batch.h"
#include "batch/feature.h"

/* Where a key starts in the batch's arrays, and in its view. */
typedef struct key_place {
    int64_t index;
    int64_t bag;
    int64_t id;
    uint32_t *offsets;              /* room for one more than the bags from here on */
    const uint32_t *one_id_offsets; /* as many: 0, 1, 2 and so on */
} key_place;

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

/* Fills in all of `key` but its samples. The arrays' sizes have been checked. */
sb_status bags_view(const sb_batch_arrays *arrays, key_place at, feature_view *key);

#endif
