/* Chooses, measures and copies some bags of a feature. */
#include "batch/excerpt.h"

sb_status excerpt_of_samples(arena *memory, const feature_view *feature, range samples, excerpt *e)
{
    SCOPED_ARENA(scratch);
    uint32_t *ordinals = NULL; /* for each bag: its position in the excerpt plus one, or 0 */
    uint32_t *bags = NULL;
    uint32_t *inverse = NULL;
    SB_TRY(RESERVE(&scratch, ordinals, feature->bag_count));
    SB_TRY(RESERVE(memory, bags, min64(range_size(samples), feature->bag_count)));
    SB_TRY(RESERVE(memory, inverse, range_size(samples)));
    uint32_t bag_count = 0;
    for (int64_t i = 0; i < range_size(samples); i++) {
        int64_t bag = index_at(feature->inverse, samples.begin + i);
        if (!ordinals[bag]) {
            bags[bag_count] = (uint32_t)bag;
            ordinals[bag] = ++bag_count;
        }
        inverse[i] = ordinals[bag] - 1;
    }
    *e = (excerpt){feature, bags, bag_count, inverse, range_size(samples)};
    return SB_OK;
}

int64_t excerpt_id_count(const excerpt *e)
{
    int64_t count = 0;
    for (int64_t i = 0; i < e->bag_count; i++) {
        count += feature_bag_length(e->feature, index_at(e->bags, i));
    }
    return count;
}

static void copy_single_ids(excerpt e, void *ids, sb_int_type type)
{
    const sb_ints given = e.feature->ids;
    for (int64_t i = 0; i < e.bag_count; i++) {
        ints_put(ids, type, i, ints_at(given, index_at(e.bags, i)));
    }
}

static void copy_ids(const excerpt *e, void *ids, sb_int_type type)
{
    const feature_view feature = *e->feature;
    int64_t count = 0;
    for (int64_t i = 0; i < e->bag_count; i++) {
        int64_t bag = index_at(e->bags, i);
        for (int64_t j = feature.offsets[bag], end = feature.offsets[bag + 1]; j < end; j++) {
            ints_put(ids, type, count++, ints_at(feature.ids, j));
        }
    }
}

static void copy_weights(const excerpt *e, float *weights)
{
    const feature_view *feature = e->feature;
    for (int64_t i = 0; i < e->bag_count; i++) {
        int64_t bag = index_at(e->bags, i);
        for (int64_t j = feature->offsets[bag]; j < feature->offsets[bag + 1]; j++) {
            *weights++ = feature->weights ? feature->weights[j] : 1;
        }
    }
}

void excerpt_copy_values(const excerpt *e, void *ids, sb_int_type type, float *weights)
{
    if (feature_has_one_id_bags(e->feature)) {
        copy_single_ids(*e, ids, type);
    } else {
        copy_ids(e, ids, type);
    }
    if (weights) {
        copy_weights(e, weights);
    }
}
