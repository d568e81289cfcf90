/* One feature of a validated batch. Plain and variable features look alike here: a plain one is one
 * whose inverse is the identity. */
#ifndef SB_BATCH_FEATURE_H
#define SB_BATCH_FEATURE_H

#include "base/numbers.h"

/* The name, the weights and every sb_ints point into the caller's arrays. The other pointers lead
 * into the batch_view, and stay valid after those arrays are gone. */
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

    /* The feature's place in the batch's arrays. */
    int64_t first_bag;
    sb_ints given_strides;
    sb_ints given_inverse;
} feature_view;

static inline uint32_t feature_bag_length(const feature_view *feature, int64_t bag)
{
    return feature->offsets[bag + 1] - feature->offsets[bag];
}

static inline bool feature_has_one_id_bags(const feature_view *feature)
{
    return feature->ids.count == feature->bag_count && !feature->has_empty_bag;
}

static inline sb_ints feature_bag_ids(const feature_view *feature, int64_t bag)
{
    return ints_slice(feature->ids, feature->offsets[bag], feature_bag_length(feature, bag));
}

/* Whether two features have the same bags, weights and inverse indices. */
bool features_are_equal(const feature_view *a, const feature_view *b);

#endif
