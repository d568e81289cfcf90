/* Pools a batch's features from the tables of an image. Equal bags of a feature are pooled once. */
#ifndef SB_SERVE_POOLING_H
#define SB_SERVE_POOLING_H

#include "base/bump.h"
#include "batch/distinct.h"
#include "kernel/kernels.h"
#include "serve/key_index.h"

typedef struct served_table {
    const sb_table *table;
    const image_tensor *weights;
    row_type type;              /* of the weights */
    const image_tensor *scales; /* one for each row of int8 weights, or else NULL */
    key_index index;            /* of a keyed table */
} served_table;

typedef struct served_feature {
    const served_table *table;
    sb_pooling pooling;
} served_feature;

/* One thread's buffers, which grow and are kept. It starts as zero but for its first two members.
 */
typedef struct pooler {
    const kernel_set *kernels;
    bump *output; /* where the results go */
    bag_index index;
    distinct_buffers distinct;

    int64_t vector_capacity; /* of the next two */
    uint32_t *ends;
    float *mean_scales;

    int64_t id_capacity; /* of the next three */
    int64_t *rows;
    const void **addresses;
    float *weights;
} pooler;

/* Gives a vector for each distinct bag, or if the feature is unpooled, for each id of those. An id
 * with no row is zeros, and counts in a mean. */
sb_status pooler_pool(arena *memory, pooler *p, const served_feature *f,
                      const feature_view *feature, int64_t sample_count, feature_rows *pooled);

#endif
