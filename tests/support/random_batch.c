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

typedef struct drawn_bags {
    int64_t *lengths;
    int64_t *values;
    float *weights;
    int64_t bag_count;
    int64_t value_count;
} drawn_bags;

/* A bag is a function of its kind. Some kinds differ from others in one weight alone. */
static void weight_stream(dice *d, int64_t bag_count, int64_t id_limit, drawn_bags *out)
{
    uint64_t seed = (uint64_t)roll(d, INT32_MAX) * 1024;
    int64_t kinds = roll(d, 2) ? 1 + roll(d, 6) : 1024;
    int64_t shortest = roll(d, 2);
    int64_t length_choices = roll(d, 4) ? MAX_BAG : 1;
    for (int64_t bag = 0; bag < bag_count; bag++) {
        int64_t kind = roll(d, kinds);
        dice contents = {.seed = seed + (uint64_t)kind / 2};
        int64_t length = shortest + roll(&contents, length_choices);
        for (int64_t i = 0; i < length; i++) {
            float weight = *roll_floats(&contents, 1);
            out->weights[out->value_count] = i + 1 == length && kind % 2 ? 0.5F : weight;
            out->values[out->value_count++] = roll(&contents, id_limit);
        }
        out->lengths[out->bag_count++] = length;
    }
}

static void draw_bags(dice *d, const key_set *keys, int64_t sample_count, bool is_weighted,
                      sb_batch_arrays *b)
{
    int64_t most_bags = keys->count * (sample_count + 2);
    drawn_bags all = {NEW(int64_t, most_bags), NEW(int64_t, (most_bags * MAX_BAG)),
                      .weights = NEW(float, (most_bags * MAX_BAG))};
    for (int64_t i = 0; i < keys->count; i++) {
        int64_t k = find_key(keys, b->keys[i]);
        weight_stream(d, keys->bag_counts[k], keys->id_limits[k], &all);
    }
    b->lengths = in_either_width(d, all.lengths, all.bag_count);
    b->values = in_either_width(d, all.values, all.value_count);
    b->weights = is_weighted ? all.weights : NULL;
    b->weight_count = is_weighted ? all.value_count : 0;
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
    bool is_weighted = roll(d, 2);
    for (int64_t t = 0; t < table_count; t++) {
        is_weighted &= tables[t].pooling != SB_POOLING_MEAN;
    }
    draw_bags(d, &keys, sample_count, is_weighted, &b);
    return b;
}

sb_batch_arrays in_any_form(dice *d, sb_batch_arrays b)
{
    int64_t *offsets = NEW(int64_t, b.lengths.count + 1);
    for (int64_t bag = 0; bag < b.lengths.count; bag++) {
        offsets[bag + 1] = offsets[bag] + ints_at(b.lengths, bag);
    }
    if (roll(d, 2)) {
        b.offsets = in_either_width(d, offsets, b.lengths.count + 1);
        b.lengths = roll(d, 2) ? b.lengths : (sb_ints){0};
    }
    return b;
}
