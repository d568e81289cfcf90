/* Turns one feature's strides and lengths or offsets into a checked view. This runs on every batch,
 * so each loop only notes that something is wrong, and a second pass finds the place. */
#include "batch/bags.h"

/* No count may be negative or above the limit, which rules out an overflow of their sum. */
static sb_status check_counts(sb_ints counts, const char *name)
{
    int64_t bad = ints_find_outside(counts, (int64_t)MAX_BATCH_ITEMS + 1);
    if (bad >= 0) {
        return REFUSE("%s %" PRId64 " at position %" PRId64 " is %s", name, ints_at(counts, bad),
                      bad, ints_at(counts, bad) < 0 ? "negative" : "too large");
    }
    return SB_OK;
}

/* Whether a feature's `taken` bags or ids fit in the `left` that earlier features have not used.
 * The last feature must use them all. */
static bool fits_the_rest(const sb_batch_arrays *arrays, feature_place at, int64_t taken,
                          int64_t left)
{
    return at.index + 1 == arrays->key_count ? taken == left : taken <= left;
}

static sb_status count_bags(const sb_batch_arrays *arrays, feature_place at, feature_view *feature)
{
    int64_t all = arrays_bag_count(arrays);
    if (arrays->stride_per_key_per_rank.count == 0) {
        feature->bag_count = all / arrays->key_count;
        return SB_OK;
    }
    feature->given_strides = ints_row(arrays->stride_per_key_per_rank, arrays->key_count, at.index);
    SB_TRY(check_counts(feature->given_strides, "stride"));
    for (int64_t i = 0; i < feature->given_strides.count; i++) {
        feature->bag_count += ints_at(feature->given_strides, i);
    }
    if (!fits_the_rest(arrays, at, feature->bag_count, all - at.bag)) {
        return REFUSE("stride_per_key_per_rank counts %" PRId64 " bags up to this key, but %s has "
                      "%" PRId64 " in all",
                      at.bag + feature->bag_count,
                      arrays_have_lengths(arrays) ? "lengths" : "offsets", all);
    }
    return SB_OK;
}

static sb_status read_lengths(sb_ints lengths, uint32_t *offsets, feature_view *feature)
{
    uint64_t end = 0;
    uint64_t length_bits = 0;
    uint64_t borrows = 0; /* its top bit is set once 1 is taken from a length of 0 */
    for (int64_t bag = 0; bag < lengths.count; bag++) {
        uint64_t length = (uint64_t)ints_at(lengths, bag);
        length_bits |= length;
        borrows |= length - 1;
        end += length;
        offsets[bag + 1] = (uint32_t)end;
    }
    feature->has_empty_bag = borrows >> 63;
    feature->ids.count = (int64_t)end;
    return length_bits > MAX_BATCH_ITEMS ? check_counts(lengths, "length") : SB_OK;
}

static sb_status refuse_falling_offset(sb_ints given)
{
    int64_t bad = 1;
    while (ints_at(given, bad) >= ints_at(given, bad - 1)) {
        bad++;
    }
    return REFUSE("offset %" PRId64 " at position %" PRId64 " is below the %" PRId64 " before it",
                  ints_at(given, bad), bad, ints_at(given, bad - 1));
}

/* The first of `given` has been checked: it is 0, or the end of the previous feature. */
static sb_status read_offsets(sb_ints given, uint32_t *offsets, feature_view *feature)
{
    int64_t first = ints_at(given, 0);
    bool falls = false;
    bool has_empty_bag = false;
    for (int64_t i = 1; i < given.count; i++) {
        falls |= ints_at(given, i) < ints_at(given, i - 1);
        has_empty_bag |= ints_at(given, i) == ints_at(given, i - 1);
        offsets[i] = (uint32_t)ints_at(given, i) - (uint32_t)first;
    }
    if (falls) {
        return refuse_falling_offset(given);
    }
    feature->has_empty_bag = has_empty_bag;
    feature->ids.count = ints_at(given, given.count - 1) - first;
    return SB_OK;
}

/* The offsets rise from one that is not negative, so their differences cannot overflow. */
static sb_status check_agreement(sb_ints lengths, sb_ints given)
{
    for (int64_t bag = 0; bag < lengths.count; bag++) {
        int64_t length = ints_at(given, bag + 1) - ints_at(given, bag);
        if (ints_at(lengths, bag) != length) {
            return REFUSE("length %" PRId64 " at position %" PRId64 " disagrees with the offsets, "
                          "which give %" PRId64,
                          ints_at(lengths, bag), bag, length);
        }
    }
    return SB_OK;
}

/* Testing the first length skips the loop for most features of longer bags. The loop has no branch,
 * so it vectorises. */
static bool are_all_one(sb_ints lengths)
{
    if (lengths.count == 0 || ints_at(lengths, 0) != 1) {
        return false;
    }
    int64_t differences = 0;
    for (int64_t bag = 0; bag < lengths.count; bag++) {
        differences |= ints_at(lengths, bag) ^ 1;
    }
    return differences == 0;
}

static sb_status measure_bags(const sb_batch_arrays *arrays, feature_place at,
                              feature_view *feature)
{
    at.offsets[0] = 0;
    feature->offsets = at.offsets;
    if (!arrays_have_offsets(arrays)) {
        sb_ints lengths = ints_slice(arrays->lengths, feature->first_bag, feature->bag_count);
        if (!are_all_one(lengths)) {
            return read_lengths(lengths, at.offsets, feature);
        }
        feature->offsets = at.one_id_offsets;
        feature->ids.count = lengths.count;
        return SB_OK;
    }
    sb_ints given = ints_slice(arrays->offsets, feature->first_bag, feature->bag_count + 1);
    SB_TRY(read_offsets(given, at.offsets, feature));
    return arrays_have_lengths(arrays)
               ? check_agreement(
                     ints_slice(arrays->lengths, feature->first_bag, feature->bag_count), given)
               : SB_OK;
}

sb_status bags_view(const sb_batch_arrays *arrays, feature_place at, feature_view *feature)
{
    *feature = (feature_view){.name = arrays->keys[at.index], .first_bag = at.bag};
    SB_TRY(count_bags(arrays, at, feature));
    SB_TRY(measure_bags(arrays, at, feature));
    if (!fits_the_rest(arrays, at, feature->ids.count, arrays->values.count - at.id)) {
        return REFUSE("the %s %" PRId64 " ids up to this key, but values has %" PRId64 " in all",
                      arrays_have_offsets(arrays) ? "offsets count" : "lengths add up to",
                      at.id + feature->ids.count, arrays->values.count);
    }
    feature->ids = ints_slice(arrays->values, at.id, feature->ids.count);
    feature->weights = arrays->weights ? arrays->weights + at.id : NULL;
    return SB_OK;
}
