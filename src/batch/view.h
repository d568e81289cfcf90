/* Validates a batch, and shows it key by key. Plain and variable batches look alike from here on:
 * a plain key is one whose inverse is the identity. */
#ifndef SB_BATCH_VIEW_H
#define SB_BATCH_VIEW_H

#include "batch/batch.h"
#include "job/tables.h"

/* `ids` and `weights` point into the batch. The rest is the view's own, and outlasts the batch. */
typedef struct key_view {
    int64_t bag_count;
    const uint32_t *offsets; /* [bag_count + 1], into ids */
    bool has_empty_bag;
    sb_ints ids;
    const float *weights;    /* or NULL */
    const uint32_t *inverse; /* the bag of each sample, or NULL for the identity */
    const uint8_t *used;     /* whether a sample names each bag, or NULL if all are named */
    bool has_inverse_row;
} key_view;

/* Zero is ready for batch_inspect. Its memory is reused from batch to batch. */
typedef struct batch_view {
    int64_t sample_count;
    bool is_variable;
    bool is_weighted;
    key_view *keys;
    dictionary key_names;
    dictionary inverse_names;
    uint32_t *offsets;
    uint32_t *inverses;
    uint8_t *used;
} batch_view;

/* Checks all that can be checked without the tables. An error names the key and the fault. */
sb_status batch_inspect(arena *memory, const sb_batch *batch, batch_view *view);

/* The view of a key, or NULL. */
const key_view *batch_find_key(const batch_view *view, const char *name);

/* batch_inspect, and then checks that the batch has every lookup's key, fit for its table. */
sb_status batch_validate(arena *memory, const sb_batch *batch, const table_set *tables,
                         batch_view *view);

static inline uint32_t key_bag_length(const key_view *key, int64_t bag)
{
    return key->offsets[bag + 1] - key->offsets[bag];
}

#endif
