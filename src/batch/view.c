/* Validates a batch's sizes, names and inverse indices, and builds the view of each feature. */
#include "batch/view.h"

#include "base/handle.h"
#include "batch/bags.h"

static sb_status check_array(sb_ints ints, const char *name)
{
    if (ints.count < 0 || ints.count > MAX_BATCH_ITEMS) {
        return REFUSE("%s has %" PRId64 " items, and may have up to %d; use a smaller batch", name,
                      ints.count, MAX_BATCH_ITEMS);
    }
    if ((ints.count > 0 && !ints.data) || (unsigned)ints.type > SB_INT32) {
        return REFUSE("%s has no data, or a type that is not a value of its enum", name);
    }
    return SB_OK;
}

/* Checks that `ints` is a matrix with a row for each of `rows` keys. */
static sb_status check_matrix(sb_ints ints, int64_t rows, const char *name)
{
    SB_TRY(check_array(ints, name));
    if (rows == 0 ? ints.count != 0 : ints.count % rows != 0) {
        return REFUSE("%s has %" PRId64 " items, which do not divide among %" PRId64 " keys", name,
                      ints.count, rows);
    }
    return SB_OK;
}

static sb_status check_offsets(const sb_batch_arrays *arrays)
{
    SB_TRY(check_array(arrays->offsets, "offsets"));
    if (ints_at(arrays->offsets, 0) != 0) {
        return REFUSE("offsets must start with 0");
    }
    if (arrays->offsets.count != arrays_bag_count(arrays) + 1) {
        return REFUSE("there are %" PRId64 " offsets for %" PRId64 " lengths; give one more offset "
                      "than lengths",
                      arrays->offsets.count, arrays->lengths.count);
    }
    return SB_OK;
}

static sb_status check_sizes(const sb_batch_arrays *arrays)
{
    SB_TRY(check_array(arrays->values, "values"));
    SB_TRY(check_array(arrays->lengths, "lengths"));
    if (arrays_have_offsets(arrays)) {
        SB_TRY(check_offsets(arrays));
    }
    SB_TRY(check_matrix(arrays->stride_per_key_per_rank, arrays->key_count,
                        "stride_per_key_per_rank"));
    SB_TRY(check_matrix(arrays->inverse_indices, arrays->inverse_key_count, "inverse_indices"));
    if (arrays->key_count == 0 && arrays_bag_count(arrays) + arrays->values.count > 0) {
        return REFUSE("the batch has bags or values, but no keys");
    }
    if (arrays->stride_per_key_per_rank.count == 0 && arrays->key_count > 0 &&
        arrays_bag_count(arrays) % arrays->key_count != 0) {
        return REFUSE("the %" PRId64 " bags do not divide among %" PRId64 " keys; keys with "
                      "unequal numbers of bags need stride_per_key_per_rank",
                      arrays_bag_count(arrays), arrays->key_count);
    }
    if (arrays->weight_count != (arrays->weights ? arrays->values.count : 0)) {
        return REFUSE("there are %" PRId64 " weights for %" PRId64 " values; give one for each",
                      arrays->weight_count, arrays->values.count);
    }
    return SB_OK;
}

static sb_status check_names(const char *const *names, int64_t count, const char *what)
{
    bool has_all = count == 0 || (count > 0 && count <= MAX_BATCH_ITEMS && names);
    for (int64_t i = 0; has_all && i < count; i++) {
        has_all = names[i] != NULL;
    }
    return has_all ? SB_OK : REFUSE("the list of %s is missing, or holds NULL", what);
}

static sb_status index_inverse_keys(arena *memory, const sb_batch_arrays *arrays, dictionary *index)
{
    dictionary_clear(index);
    for (int64_t i = 0; i < arrays->inverse_key_count; i++) {
        SB_TRY(dictionary_add_unique(memory, index, arrays->inverse_keys[i], "inverse key"));
    }
    return SB_OK;
}

static bool is_identity(sb_ints inverse, int64_t bag_count)
{
    if (inverse.count != bag_count) {
        return false;
    }
    int64_t differences = 0;
    for (int64_t sample = 0; sample < inverse.count; sample++) {
        differences |= ints_at(inverse, sample) ^ sample;
    }
    return differences == 0;
}

static sb_status view_inverse(uint32_t *bags, uint8_t *used, feature_view *feature)
{
    sb_ints inverse = feature->given_inverse;
    if (is_identity(inverse, feature->bag_count)) {
        return SB_OK;
    }
    int64_t bad = ints_find_outside(inverse, feature->bag_count);
    if (bad >= 0) {
        return REFUSE("inverse index %" PRId64 " of sample %" PRId64 " is out of range: the key "
                      "has %" PRId64 " bags",
                      ints_at(inverse, bad), bad, feature->bag_count);
    }
    memset(used, 0, (size_t)feature->bag_count);
    for (int64_t sample = 0; sample < inverse.count; sample++) {
        bags[sample] = (uint32_t)ints_at(inverse, sample);
        used[bags[sample]] = 1;
    }
    feature->inverse = bags;
    feature->used = memchr(used, 0, (size_t)feature->bag_count) ? used : NULL;
    return SB_OK;
}

/* A permutation may repeat a feature. A name with two different contents would be ambiguous. */
static sb_status view_copy(const feature_view *original, feature_view *feature, batch_view *view)
{
    if (!features_are_equal(original, feature)) {
        return REFUSE("appears twice, with different bags; each key must be unique");
    }
    feature->inverse = original->inverse;
    feature->used = original->used;
    view->repeated_name = feature->name;
    return SB_OK;
}

static sb_status view_feature(arena *memory, const sb_batch_arrays *arrays, feature_place at,
                              batch_view *view)
{
    feature_view *feature = &view->features[at.index];
    SB_TRY(bags_view(arrays, at, feature));
    int64_t row = dictionary_find(&view->inverse_names, span_of(feature->name));
    feature->has_samples = row >= 0 || !batch_is_variable(view);
    if (row >= 0) {
        feature->given_inverse = ints_row(arrays->inverse_indices, arrays->inverse_key_count, row);
    }

    int64_t names_before = view->feature_names.count;
    int64_t number = 0;
    SB_TRY(dictionary_add(memory, &view->feature_names, span_of(feature->name), &number));
    if (number < names_before) {
        return view_copy(&view->features[view->first_of_name[number]], feature, view);
    }
    view->first_of_name[number] = at.index;
    return row < 0 ? SB_OK
                   : view_inverse(view->inverses + row * feature->given_inverse.count,
                                  view->used + at.bag, feature);
}

static sb_status extend_one_id_offsets(arena *memory, int64_t bag_count, batch_view *view)
{
    SB_TRY(RESERVE_AMPLY(memory, view->one_id_offsets, bag_count + 1));
    for (int64_t bag = view->one_id_offset_count; bag <= bag_count; bag++) {
        view->one_id_offsets[bag] = (uint32_t)bag;
    }
    view->one_id_offset_count = max64(view->one_id_offset_count, bag_count + 1);
    return SB_OK;
}

static sb_status start_view(arena *memory, const sb_batch_arrays *arrays, batch_view *view)
{
    view->feature_count = arrays->key_count;
    view->stride_columns = arrays->stride_per_key_per_rank.count / max64(arrays->key_count, 1);
    view->has_inverse = arrays->inverse_key_count != 0;
    view->is_weighted = arrays->weights != NULL;
    view->repeated_name = NULL;
    dictionary_clear(&view->feature_names);
    SB_TRY(index_inverse_keys(memory, arrays, &view->inverse_names));
    SB_TRY(RESERVE(memory, view->features, arrays->key_count));
    SB_TRY(RESERVE(memory, view->first_of_name, arrays->key_count));
    SB_TRY(RESERVE_AMPLY(memory, view->offsets, arrays_bag_count(arrays) + arrays->key_count));
    SB_TRY(extend_one_id_offsets(memory, arrays_bag_count(arrays), view));
    SB_TRY(RESERVE(memory, view->inverses, arrays->inverse_indices.count));
    return RESERVE_AMPLY(memory, view->used, arrays_bag_count(arrays));
}

static sb_status count_samples(const sb_batch_arrays *arrays, batch_view *view)
{
    if (arrays->stride < 0 || arrays->stride > MAX_BATCH_ITEMS) {
        return REFUSE("stride is %" PRId64 ", and must be from 0 to %d", arrays->stride,
                      MAX_BATCH_ITEMS);
    }
    int64_t largest = view->feature_count == 0 ? arrays->stride : 0;
    for (int64_t i = 0; i < view->feature_count; i++) {
        largest = max64(largest, view->features[i].bag_count);
    }
    view->sample_count =
        view->has_inverse ? arrays->inverse_indices.count / arrays->inverse_key_count : largest;
    if (arrays->stride > 0 && arrays->stride != view->sample_count) {
        return REFUSE("stride is %" PRId64 ", but the arrays hold %" PRId64 " samples",
                      arrays->stride, view->sample_count);
    }
    return SB_OK;
}

sb_status batch_inspect(arena *memory, const sb_batch *batch, batch_view *view)
{
    SB_TRY(require_given(batch, "batch"));
    const sb_batch_arrays *arrays = &batch->arrays;
    SB_TRY(check_names(arrays->keys, arrays->key_count, "keys"));
    SB_TRY(check_names(arrays->inverse_keys, arrays->inverse_key_count, "inverse keys"));
    SB_TRY(check_sizes(arrays));
    SB_TRY(start_view(memory, arrays, view));

    feature_place at = {.offsets = view->offsets, .one_id_offsets = view->one_id_offsets};
    for (; at.index < arrays->key_count; at.index++) {
        const feature_view *feature = &view->features[at.index];
        SB_TRY(status_at(view_feature(memory, arrays, at, view), "key \"%s\"",
                         arrays->keys[at.index]));
        at.bag += feature->bag_count;
        at.offsets += feature->bag_count + 1;
        at.id += feature->ids.count;
    }
    return count_samples(arrays, view);
}

sb_status batch_inspect_parts(arena *memory, sb_batch *const *parts, int64_t part_count,
                              batch_view **views)
{
    if (!parts || part_count < 1) {
        return REFUSE("a join needs a part");
    }
    SB_TRY(RESERVE(memory, *views, part_count));
    for (int64_t i = 0; i < part_count; i++) {
        SB_TRY(status_at(batch_inspect(memory, parts[i], &(*views)[i]), "part %" PRId64, i));
    }
    return SB_OK;
}

const feature_view *batch_find_feature(const batch_view *view, const char *name)
{
    int64_t number = dictionary_find(&view->feature_names, span_of(name));
    return number < 0 ? NULL : &view->features[view->first_of_name[number]];
}

sb_status batch_require_feature(const batch_view *view, const char *name,
                                const feature_view **feature)
{
    *feature = name ? batch_find_feature(view, name) : NULL;
    return *feature ? SB_OK : REFUSE("key \"%s\": is not in the batch", name ? name : "(null)");
}
