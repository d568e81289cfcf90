/* Validates a batch without the tables, and gives a view of each feature. */
#ifndef SB_BATCH_VIEW_H
#define SB_BATCH_VIEW_H

#include "base/dictionary.h"
#include "batch/batch.h"
#include "batch/feature.h"

/* Zero is ready for batch_inspect. Its memory is reused from batch to batch. */
typedef struct batch_view {
    int64_t sample_count;   /* the batch's stride */
    int64_t stride_columns; /* of stride_per_key_per_rank, or 0 without it */
    bool has_inverse;
    bool is_weighted;
    feature_view *features;
    int64_t feature_count;
    const char *repeated_name; /* a name that occurs twice, or NULL */

    dictionary feature_names;
    int64_t *first_of_name; /* for each of those names, its first in `features` */
    dictionary inverse_names;

    /* The buffers that the feature views point into. */
    uint32_t *offsets;
    uint32_t *one_id_offsets; /* 0, 1, 2 and so on, shared by features of one-id bags */
    int64_t one_id_offset_count;
    uint32_t *inverses;
    uint8_t *used;
} batch_view;

/* Checks all that can be checked without the tables. An error names the key and the fault. */
sb_status batch_inspect(arena *memory, const sb_batch *batch, batch_view *view);

/* Inspects the parts of a join. An error names the part. */
sb_status batch_inspect_parts(arena *memory, sb_batch *const *parts, int64_t part_count,
                              batch_view **views);

/* The view of a feature, or NULL. */
const feature_view *batch_find_feature(const batch_view *view, const char *name);

/* The same, with an error for a feature that is not there. */
sb_status batch_require_feature(const batch_view *view, const char *name,
                                const feature_view **feature);

static inline bool batch_is_variable(const batch_view *view)
{
    return view->stride_columns > 0 || view->has_inverse;
}

/* Whether the batch has no features and no samples. Joins pass over such a part. */
static inline bool batch_is_void(const batch_view *view)
{
    return view->feature_count == 0 && view->sample_count == 0;
}

#endif
