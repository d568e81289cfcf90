/* Validation. It runs on every batch, so each loop only notes that something is wrong, and a
 * second look finds the place. */
#include "batch/view.h"

#include "core/numbers.h"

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

static sb_status check_sizes(const sb_batch_arrays *arrays, bool is_variable)
{
    SB_TRY(check_array(arrays->values, "values"));
    SB_TRY(is_variable ? check_array(arrays->lengths, "lengths")
                       : check_matrix(arrays->lengths, arrays->key_count, "lengths"));
    SB_TRY(check_matrix(arrays->stride_per_key_per_rank, arrays->key_count,
                        "stride_per_key_per_rank"));
    SB_TRY(check_matrix(arrays->inverse_indices, arrays->inverse_key_count, "inverse_indices"));
    if (arrays->weight_count != (arrays->weights ? arrays->values.count : 0)) {
        return REFUSE("there are %" PRId64 " weights for %" PRId64 " values; give one for each",
                      arrays->weight_count, arrays->values.count);
    }
    return SB_OK;
}

static sb_status index_names(arena *memory, dictionary *index, const char *const *names,
                             int64_t count, const char *what)
{
    if (count < 0 || (count > 0 && !names)) {
        return REFUSE("the list of %ss is missing", what);
    }
    dictionary_clear(index);
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(dictionary_add_unique(memory, index, names[i], what));
    }
    return SB_OK;
}

static sb_ints row_of(sb_ints matrix, int64_t rows, int64_t row)
{
    int64_t columns = matrix.count / rows;
    return ints_slice(matrix, row * columns, columns);
}

/* Sums values of which none may be negative or above the limit, which rules out overflow. */
static sb_status sum_counts(sb_ints counts, const char *name, int64_t *sum)
{
    int64_t bad = ints_find_outside(counts, (int64_t)MAX_BATCH_ITEMS + 1);
    if (bad >= 0) {
        return REFUSE("%s %" PRId64 " at position %" PRId64 " is %s", name, ints_at(counts, bad),
                      bad, ints_at(counts, bad) < 0 ? "negative" : "too large");
    }
    int64_t total = 0;
    for (int64_t i = 0; i < counts.count; i++) {
        total += ints_at(counts, i);
    }
    *sum = total;
    return SB_OK;
}

/* Where a key starts in the batch's arrays. */
typedef struct cursor {
    int64_t bag;
    int64_t id;
} cursor;

static sb_status count_bags(const sb_batch_arrays *arrays, int64_t index, cursor at, key_view *key)
{
    if (arrays->stride_per_key_per_rank.count == 0) {
        key->bag_count = arrays->lengths.count / arrays->key_count;
        return SB_OK;
    }
    SB_TRY(sum_counts(row_of(arrays->stride_per_key_per_rank, arrays->key_count, index), "stride",
                      &key->bag_count));
    int64_t left = arrays->lengths.count - at.bag;
    if (index + 1 == arrays->key_count ? key->bag_count != left : key->bag_count > left) {
        return REFUSE("stride_per_key_per_rank counts %" PRId64 " bags up to this key, but lengths "
                      "has %" PRId64 " in all",
                      at.bag + key->bag_count, arrays->lengths.count);
    }
    return SB_OK;
}

static void write_offsets(sb_ints lengths, uint32_t *offsets, key_view *key)
{
    uint32_t end = 0;
    bool has_empty_bag = false;
    offsets[0] = 0;
    for (int64_t bag = 0; bag < lengths.count; bag++) {
        uint32_t length = (uint32_t)ints_at(lengths, bag);
        has_empty_bag |= length == 0;
        end += length;
        offsets[bag + 1] = end;
    }
    key->offsets = offsets;
    key->has_empty_bag = has_empty_bag;
}

static sb_status view_bags(const sb_batch_arrays *arrays, int64_t index, cursor at,
                           batch_view *view)
{
    key_view *key = &view->keys[index];
    sb_ints lengths = ints_slice(arrays->lengths, at.bag, key->bag_count);
    int64_t id_count = 0;
    SB_TRY(sum_counts(lengths, "length", &id_count));
    int64_t left = arrays->values.count - at.id;
    if (index + 1 == arrays->key_count ? id_count != left : id_count > left) {
        return REFUSE("the lengths add up to %" PRId64 " ids up to this key, but values has "
                      "%" PRId64 " in all",
                      at.id + id_count, arrays->values.count);
    }
    write_offsets(lengths, view->offsets + at.bag + index, key);
    key->ids = ints_slice(arrays->values, at.id, id_count);
    key->weights = arrays->weights ? arrays->weights + at.id : NULL;
    return SB_OK;
}

static bool is_identity(sb_ints inverse, int64_t bag_count)
{
    int64_t differences = inverse.count ^ bag_count;
    for (int64_t sample = 0; sample < inverse.count; sample++) {
        differences |= ints_at(inverse, sample) ^ sample;
    }
    return differences == 0;
}

static sb_status view_inverse(sb_ints inverse, uint32_t *bags, uint8_t *used, key_view *key)
{
    key->has_inverse_row = true;
    if (is_identity(inverse, key->bag_count)) {
        return SB_OK;
    }
    int64_t bad = ints_find_outside(inverse, key->bag_count);
    if (bad >= 0) {
        return REFUSE("inverse index %" PRId64 " of sample %" PRId64 " is out of range: the key "
                      "has %" PRId64 " bags",
                      ints_at(inverse, bad), bad, key->bag_count);
    }
    memset(used, 0, (size_t)key->bag_count);
    for (int64_t sample = 0; sample < inverse.count; sample++) {
        bags[sample] = (uint32_t)ints_at(inverse, sample);
        used[bags[sample]] = 1;
    }
    key->inverse = bags;
    key->used = memchr(used, 0, (size_t)key->bag_count) ? used : NULL;
    return SB_OK;
}

static sb_status view_key(const sb_batch_arrays *arrays, int64_t index, cursor at, batch_view *view)
{
    key_view *key = &view->keys[index];
    *key = (key_view){0};
    SB_TRY(count_bags(arrays, index, at, key));
    SB_TRY(view_bags(arrays, index, at, view));
    int64_t row = dictionary_find(&view->inverse_names, span_of(arrays->keys[index]));
    if (row < 0) {
        return SB_OK;
    }
    sb_ints inverse = row_of(arrays->inverse_indices, arrays->inverse_key_count, row);
    return view_inverse(inverse, view->inverses + row * inverse.count, view->used + at.bag, key);
}

static sb_status reserve_view(arena *memory, const sb_batch_arrays *arrays, batch_view *view)
{
    SB_TRY(RESERVE(memory, view->keys, arrays->key_count));
    SB_TRY(RESERVE(memory, view->offsets, arrays->lengths.count + arrays->key_count));
    SB_TRY(RESERVE(memory, view->inverses, arrays->inverse_indices.count));
    return RESERVE(memory, view->used, arrays->lengths.count);
}

sb_status batch_inspect(arena *memory, const sb_batch *batch, batch_view *view)
{
    if (!batch || batch->arrays.key_count < 1) {
        return REFUSE("the batch has no keys; a rank with no samples passes keys with no bags");
    }
    const sb_batch_arrays *arrays = &batch->arrays;
    bool has_strides = arrays->stride_per_key_per_rank.count != 0;
    bool has_inverse = arrays->inverse_key_count != 0;
    SB_TRY(index_names(memory, &view->key_names, arrays->keys, arrays->key_count, "key"));
    SB_TRY(index_names(memory, &view->inverse_names, arrays->inverse_keys,
                       arrays->inverse_key_count, "inverse key"));
    SB_TRY(check_sizes(arrays, has_strides));
    SB_TRY(reserve_view(memory, arrays, view));

    cursor at = {0};
    int64_t largest_stride = 0;
    for (int64_t i = 0; i < arrays->key_count; i++) {
        SB_TRY(status_at(view_key(arrays, i, at, view), "key \"%s\"", arrays->keys[i]));
        at.bag += view->keys[i].bag_count;
        at.id += view->keys[i].ids.count;
        largest_stride = max64(largest_stride, view->keys[i].bag_count);
    }
    view->is_variable = has_strides || has_inverse;
    view->is_weighted = arrays->weights != NULL;
    view->sample_count =
        has_inverse ? arrays->inverse_indices.count / arrays->inverse_key_count : largest_stride;
    return SB_OK;
}

const key_view *batch_find_key(const batch_view *view, const char *name)
{
    int64_t index = dictionary_find(&view->key_names, span_of(name));
    return index < 0 ? NULL : &view->keys[index];
}

static sb_status check_key(const batch_view *view, const key_view *key, const sb_table *table)
{
    if (!key) {
        return REFUSE("is not in the batch, and table \"%s\" needs it", table->name);
    }
    if (view->is_variable && !key->has_inverse_row) {
        return REFUSE("has no inverse indices, which a lookup in a variable batch needs");
    }
    if (view->is_weighted && table->pooling == SB_POOLING_MEAN) {
        return REFUSE("has weights, but table \"%s\" pools by mean; use sum, or drop the weights",
                      table->name);
    }
    int64_t bad = ints_find_outside(key->ids, table->rows);
    if (bad >= 0) {
        return REFUSE("id %" PRId64 " at position %" PRId64 " is out of range: table \"%s\" has "
                      "%" PRId64 " rows",
                      ints_at(key->ids, bad), bad, table->name, table->rows);
    }
    return SB_OK;
}

sb_status batch_validate(arena *memory, const sb_batch *batch, const table_set *tables,
                         batch_view *view)
{
    SB_TRY(batch_inspect(memory, batch, view));
    for (const lookup *l = tables->lookups; l < tables->lookups + tables->lookup_count; l++) {
        SB_TRY(status_at(check_key(view, batch_find_key(view, l->feature), l->table), "key \"%s\"",
                         l->feature));
    }
    return SB_OK;
}
