/* Draws a batch's form, and then its contents. */
#include "support/random_batch.h"

enum { MAX_KEYS = 32, MAX_BAG = 6 };

static const char **shuffled(dice *d, const char *const *names, int64_t count)
{
    const char **order = NEW(const char *, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t other = roll(d, i + 1);
        order[i] = order[other];
        order[other] = names[i];
    }
    return order;
}

static sb_ints in_either_width(dice *d, const int64_t *values, int64_t count)
{
    if (roll(d, 2)) {
        return (sb_ints){values, count, SB_INT64};
    }
    int32_t *narrow = NEW(int32_t, count);
    for (int64_t i = 0; i < count; i++) {
        narrow[i] = (int32_t)values[i];
    }
    return (sb_ints){narrow, count, SB_INT32};
}

typedef struct key_set {
    const char *names[MAX_KEYS];
    int64_t id_limits[MAX_KEYS];
    int64_t bag_counts[MAX_KEYS];
    int64_t count;
} key_set;

static int64_t find_key(const key_set *keys, const char *name)
{
    int64_t k = 0;
    while (k < keys->count && strcmp(keys->names[k], name) != 0) {
        k++;
    }
    return k;
}

static key_set keys_of(const sb_table *tables, int64_t table_count)
{
    key_set keys = {{"unread"}, {1000000}, .count = 1};
    for (const sb_table *t = tables; t < tables + table_count; t++) {
        for (int64_t f = 0; f < t->feature_count; f++) {
            int64_t k = find_key(&keys, t->features[f]);
            keys.id_limits[k] = k < keys.count ? min64(keys.id_limits[k], t->rows) : t->rows;
            keys.names[k] = t->features[f];
            keys.count = max64(keys.count, k + 1);
        }
    }
    return keys;
}

static void draw_inverse(dice *d, key_set *keys, int64_t sample_count, sb_batch_arrays *b)
{
    int64_t *inverse = NEW(int64_t, keys->count * sample_count);
    b->inverse_keys = shuffled(d, keys->names, keys->count);
    b->inverse_key_count = keys->count;
    for (int64_t i = 0; i < keys->count; i++) {
        bool is_identity = roll(d, 4) == 0;
        int64_t bags = is_identity ? sample_count : 1 + roll(d, sample_count + 2);
        keys->bag_counts[find_key(keys, b->inverse_keys[i])] = bags;
        for (int64_t sample = 0; sample < sample_count; sample++) {
            inverse[i * sample_count + sample] = is_identity ? sample : roll(d, bags);
        }
    }
    b->inverse_indices = in_either_width(d, inverse, keys->count * sample_count);

    int64_t *strides = NEW(int64_t, 2 * keys->count);
    for (int64_t i = 0; i < keys->count; i++) {
        int64_t bags = keys->bag_counts[find_key(keys, b->keys[i])];
        strides[2 * i] = roll(d, bags + 1);
        strides[2 * i + 1] = bags - strides[2 * i];
    }
    b->stride_per_key_per_rank = in_either_width(d, strides, 2 * keys->count);
}

static void draw_bags(dice *d, const key_set *keys, int64_t sample_count, sb_batch_arrays *b)
{
    int64_t *lengths = NEW(int64_t, keys->count * (sample_count + 2));
    int64_t *values = NEW(int64_t, keys->count * (sample_count + 2) * MAX_BAG);
    int64_t bag_count = 0;
    int64_t value_count = 0;
    for (int64_t i = 0; i < keys->count; i++) {
        int64_t k = find_key(keys, b->keys[i]);
        int64_t shortest = roll(d, 2);
        for (int64_t bag = 0; bag < keys->bag_counts[k]; bag++) {
            lengths[bag_count] = shortest + roll(d, MAX_BAG);
            for (int64_t left = lengths[bag_count++]; left > 0; left--) {
                values[value_count++] = roll(d, keys->id_limits[k]);
            }
        }
    }
    b->lengths = in_either_width(d, lengths, bag_count);
    b->values = in_either_width(d, values, value_count);
}

sb_batch_arrays random_batch(dice *d, const sb_table *tables, int64_t table_count,
                             int64_t sample_count)
{
    key_set keys = keys_of(tables, table_count);
    sb_batch_arrays b = {sizeof b, shuffled(d, keys.names, keys.count), .key_count = keys.count};
    for (int64_t k = 0; k < keys.count; k++) {
        keys.bag_counts[k] = sample_count;
    }
    if (roll(d, 3) > 0) {
        draw_inverse(d, &keys, sample_count, &b);
    }
    draw_bags(d, &keys, sample_count, &b);

    bool is_weighted = roll(d, 2);
    for (int64_t t = 0; t < table_count; t++) {
        is_weighted &= tables[t].pooling == SB_POOLING_SUM;
    }
    b.weight_count = is_weighted ? b.values.count : 0;
    b.weights = is_weighted ? roll_floats(d, b.weight_count) : NULL;
    return b;
}
