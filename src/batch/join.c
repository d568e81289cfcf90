/* Copies the parts' bags key by key, and shifts each part's inverse past the bags before it. */
#include "batch/join.h"

#include "core/numbers.h"

typedef struct builder {
    const char **keys;
    int64_t key_count;
    int64_t *values;
    float *weights; /* NULL if no part has any */
    int64_t value_count;
    int32_t *lengths;
    int64_t bag_count;
    int64_t *strides;
    int64_t *inverse; /* NULL if all parts are plain */
    int64_t inverse_count;
} builder;

static sb_status list_keys(arena *memory, const table_set *tables, builder *b)
{
    SCOPED_ARENA(scratch);
    dictionary seen = {0};
    SB_TRY(RESERVE(memory, b->keys, tables->lookup_count));
    for (int64_t i = 0; i < tables->lookup_count; i++) {
        int64_t number = 0;
        SB_TRY(dictionary_add(&scratch, &seen, span_of(tables->lookups[i].feature), &number));
        b->keys[number] = tables->lookups[i].feature;
    }
    b->key_count = seen.count;
    return SB_OK;
}

static sb_status reserve_arrays(arena *memory, const batch_view *parts, int64_t part_count,
                                builder *b)
{
    int64_t ids = 0;
    int64_t bags = 0;
    int64_t sample_count = 0;
    bool is_weighted = false;
    bool is_variable = false;
    for (const batch_view *part = parts; part < parts + part_count; part++) {
        for (int64_t k = 0; k < b->key_count; k++) {
            const key_view *key = batch_find_key(part, b->keys[k]);
            ids += key->ids.count;
            bags += key->bag_count;
        }
        sample_count += part->sample_count;
        is_weighted |= part->is_weighted;
        is_variable |= part->is_variable;
    }
    SB_TRY(RESERVE(memory, b->values, ids));
    SB_TRY(RESERVE(memory, b->lengths, bags));
    SB_TRY(RESERVE(memory, b->strides, b->key_count));
    SB_TRY(is_weighted ? RESERVE(memory, b->weights, ids) : SB_OK);
    return is_variable ? RESERVE(memory, b->inverse, b->key_count * sample_count) : SB_OK;
}

static void append_key(builder *b, int64_t index, const batch_view *part)
{
    const key_view *key = batch_find_key(part, b->keys[index]);
    for (int64_t i = 0; i < key->ids.count; i++) {
        if (b->weights) {
            b->weights[b->value_count] = key->weights ? key->weights[i] : 1;
        }
        b->values[b->value_count++] = ints_at(key->ids, i);
    }
    for (int64_t bag = 0; bag < key->bag_count; bag++) {
        b->lengths[b->bag_count++] = (int32_t)key_bag_length(key, bag);
    }
    for (int64_t sample = 0; b->inverse && sample < part->sample_count; sample++) {
        b->inverse[b->inverse_count++] =
            b->strides[index] + (key->inverse ? key->inverse[sample] : sample);
    }
    b->strides[index] += key->bag_count;
}

sb_status batch_join(arena *memory, const batch_view *parts, int64_t part_count,
                     const table_set *tables, sb_batch *joined)
{
    builder b = {0};
    SB_TRY(list_keys(memory, tables, &b));
    SB_TRY(reserve_arrays(memory, parts, part_count, &b));
    for (int64_t k = 0; k < b.key_count; k++) {
        for (int64_t p = 0; p < part_count; p++) {
            append_key(&b, k, &parts[p]);
        }
    }
    int64_t variable_keys = b.inverse ? b.key_count : 0;
    joined->arrays = (sb_batch_arrays){
        .keys = b.keys,
        .key_count = b.key_count,
        .lengths = {b.lengths, b.bag_count, SB_INT32},
        .values = {b.values, b.value_count, SB_INT64},
        .weights = b.weights,
        .weight_count = b.weights ? b.value_count : 0,
        .stride_per_key_per_rank = {b.strides, variable_keys, SB_INT64},
        .inverse_keys = b.keys,
        .inverse_key_count = variable_keys,
        .inverse_indices = {b.inverse, b.inverse_count, SB_INT64},
    };
    return SB_OK;
}
