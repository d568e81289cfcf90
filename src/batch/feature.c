/* Compares two features. */
#include "batch/feature.h"

static bool ints_are_equal(sb_ints a, sb_ints b)
{
    bool are_equal = a.count == b.count;
    /* Repeats of a feature in one batch share their inverse indices, which need no comparing. */
    bool are_shared = a.data == b.data && a.type == b.type;
    for (int64_t i = 0; are_equal && !are_shared && i < a.count; i++) {
        are_equal = ints_at(a, i) == ints_at(b, i);
    }
    return are_equal;
}

static bool weights_are_equal(const feature_view *a, const feature_view *b)
{
    if (!a->weights || !b->weights) {
        return a->weights == b->weights;
    }
    return memcmp(a->weights, b->weights, (size_t)a->ids.count * sizeof *a->weights) == 0;
}

bool features_are_equal(const feature_view *a, const feature_view *b)
{
    return a->bag_count == b->bag_count &&
           memcmp(a->offsets, b->offsets, (size_t)(a->bag_count + 1) * sizeof *a->offsets) == 0 &&
           ints_are_equal(a->ids, b->ids) && weights_are_equal(a, b) &&
           a->has_samples == b->has_samples && ints_are_equal(a->given_inverse, b->given_inverse);
}
