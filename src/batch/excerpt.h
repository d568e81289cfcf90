/* An excerpt is some bags of a feature, with the samples that use them. Every operation on batches
 * picks excerpts, so the inverse indices always go along with their bags. */
#ifndef SB_BATCH_EXCERPT_H
#define SB_BATCH_EXCERPT_H

#include "base/arena.h"
#include "batch/feature.h"

typedef struct excerpt {
    const feature_view *feature;
    const uint32_t *bags; /* of the feature, or NULL for all in order */
    int64_t bag_count;
    const uint32_t *inverse; /* each sample's position among those, or NULL for the identity */
    int64_t sample_count;
} excerpt;

static inline excerpt excerpt_whole(const feature_view *feature, int64_t sample_count)
{
    return (excerpt){feature, NULL, feature->bag_count, feature->inverse, sample_count};
}

/* A range of the feature's samples, with the bags that they use in the order of first use. */
sb_status excerpt_of_samples(arena *memory, const feature_view *feature, range samples, excerpt *e);

int64_t excerpt_id_count(const excerpt *e);

/* Copies the bags' ids as `type`, which is no narrower than theirs. If `weights` is not NULL it
 * gets their weights, or ones. */
void excerpt_copy_values(const excerpt *e, void *ids, sb_int_type type, float *weights);

#endif
