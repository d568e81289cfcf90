/* One key of a validated batch. Plain and variable keys look alike here: a plain key is one whose
 * inverse is the identity. */
#ifndef SB_BATCH_FEATURE_H
#define SB_BATCH_FEATURE_H

#include "base/numbers.h"

/* The name, the weights and every sb_ints point into the batch. The rest outlasts it. */
typedef struct feature_view {
    const char *name;
    int64_t bag_count;
    const uint32_t *offsets; /* [bag_count + 1], into ids */
    bool has_empty_bag;
    sb_ints ids;
    const float *weights; /* or NULL */

    bool has_samples;        /* false in a variable batch that has no inverse indices for it */
    const uint32_t *inverse; /* the bag of each sample, or NULL for the identity */
    const uint8_t *used;     /* whether a sample names each bag, or NULL if all are named */

    /* The key's place in the batch's arrays. */
    int64_t first_bag;
    sb_ints given_strides;
    sb_ints given_inverse;
} feature_view;

static inline uint32_t feature_bag_length(const feature_view *key, int64_t bag)
{
    return key->offsets[bag + 1] - key->offsets[bag];
}

static inline sb_ints feature_bag_ids(const feature_view *key, int64_t bag)
{
    return ints_slice(key->ids, key->offsets[bag], feature_bag_length(key, bag));
}

/* Whether two keys have the same bags and weights, and give them to samples alike. */
bool features_are_equal(const feature_view *a, const feature_view *b);

#endif
