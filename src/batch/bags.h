/* Validates where one feature's bags lie in a batch: its strides, and its lengths or offsets. */
#ifndef SB_BATCH_BAGS_H
#define SB_BATCH_BAGS_H

#include "batch/batch.h"
#include "batch/feature.h"

/* Where a feature starts in the batch's arrays and in the view's buffers. */
typedef struct feature_place {
    int64_t index;
    int64_t bag;
    int64_t id;
    uint32_t *offsets;              /* room for the remaining bags, plus one */
    const uint32_t *one_id_offsets; /* 0, 1, 2 and so on, at least as long */
} feature_place;

/* Fills in `feature`, except for how samples map to its bags. The caller has checked the arrays'
 * sizes. */
sb_status bags_view(const sb_batch_arrays *arrays, feature_place at, feature_view *feature);

#endif
