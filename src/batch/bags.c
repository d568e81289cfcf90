/* This runs on every batch, so each loop only notes that something is wrong, and a second look
 * finds the place. */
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

/* A key takes some of what the keys before it have left, and the last one takes all. */
static bool takes_its_share(const sb_batch_arrays *arrays, key_place at, int64_t taken,
                            int64_t left)
{
    return at.index + 1 == arrays->key_count ? taken == left : taken <= left;
}

static sb_status count_bags(const sb_batch_arrays *arrays, key_place at, feature_view *key)
{
    int64_t all = arrays_bag_count(arrays);
    if (arrays->stride_per_key_per_rank.count == 0) {
        key->bag_count = all / arrays->key_count;
        return SB_OK;
    }
    key->given_strides = ints_row(arrays->stride_per_key_per_rank, arrays->key_count, at.index);
    SB_TRY(check_counts(key->given_strides, "stride"));
    for (int64_t i = 0; i < key->given_strides.count; i++) {
        key->bag_count += ints_at(key->given_strides, i);
    }
    if (!takes_its_share(arrays, at, key->bag_count, all - at.bag)) {
        return REFUSE("stride_per_key_per_rank counts %" PRId64 " bags up to this key, but %s has "
                      "%" PRId64 " in all",
                      at.bag + key->bag_count, arrays_have_lengths(arrays) ? "lengths" : "offsets",
                      all);
    }
    return SB_OK;
}

static sb_status read_lengths(sb_ints lengths, uint32_t *offsets, feature_view *key)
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
    key->has_empty_bag = borrows >> 63;
    key->ids.count = (int64_t)end;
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

/* The first of `given` has been checked: it is 0, or ends the key before. */
static sb_status read_offsets(sb_ints given, uint32_t *offsets, feature_view *key)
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
    key->has_empty_bag = has_empty_bag;
    key->ids.count = ints_at(given, given.count - 1) - first;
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

/* The first length spares most other keys the loop, which has no branch so that it vectorises. */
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

static sb_status measure_bags(const sb_batch_arrays *arrays, key_place at, feature_view *key)
{
    at.offsets[0] = 0;
    key->offsets = at.offsets;
    if (!arrays_have_offsets(arrays)) {
        sb_ints lengths = ints_slice(arrays->lengths, key->first_bag, key->bag_count);
        if (!are_all_one(lengths)) {
            return read_lengths(lengths, at.offsets, key);
        }
        key->offsets = at.one_id_offsets;
        key->ids.count = lengths.count;
        return SB_OK;
    }
    sb_ints given = ints_slice(arrays->offsets, key->first_bag, key->bag_count + 1);
    SB_TRY(read_offsets(given, at.offsets, key));
    return arrays_have_lengths(arrays)
               ? check_agreement(ints_slice(arrays->lengths, key->first_bag, key->bag_count), given)
               : SB_OK;
}

sb_status bags_view(const sb_batch_arrays *arrays, key_place at, feature_view *key)
{
    *key = (feature_view){.name = arrays->keys[at.index], .first_bag = at.bag};
    SB_TRY(count_bags(arrays, at, key));
    SB_TRY(measure_bags(arrays, at, key));
    if (!takes_its_share(arrays, at, key->ids.count, arrays->values.count - at.id)) {
        return REFUSE("the %s %" PRId64 " ids up to this key, but values has %" PRId64 " in all",
                      arrays_have_offsets(arrays) ? "offsets count" : "lengths add up to",
                      at.id + key->ids.count, arrays->values.count);
    }
    key->ids = ints_slice(arrays->values, at.id, key->ids.count);
    key->weights = arrays->weights ? arrays->weights + at.id : NULL;
    return SB_OK;
}
