/* From a file's tensors and metadata to the arrays of a batch. */
#include "batch/read.h"

#include "core/numbers.h"

static sb_status parse_names(arena *memory, const char *text, const char *const **names,
                             int64_t *count)
{
    json_t *list = NULL;
    SB_TRY(text ? json_parse(memory, span_of(text), &list) : SB_OK);
    *count = (int64_t)json_array_size(list);
    const char **items = NULL;
    SB_TRY(RESERVE(memory, items, *count));
    bool all_names = *count > 0;
    for (int64_t i = 0; i < *count; i++) {
        items[i] = json_string_value(json_array_get(list, (size_t)i));
        all_names &= items[i] != NULL;
    }
    *names = items;
    return all_names ? SB_OK : REFUSE("must be a JSON list of names, as in [\"user\", \"item\"]");
}

static sb_status read_names(arena *memory, const tensor_file *from, const char *key,
                            const char *const **names, int64_t *count)
{
    return status_at(parse_names(memory, tensor_file_metadata(from, key), names, count),
                     "%s: metadata \"%s\"", from->file->path, key);
}

static sb_status read_ints(arena *memory, const tensor_file *from, const tensor *t, sb_ints *ints)
{
    char *bytes = NULL;
    SB_TRY(RESERVE(memory, bytes, tensor_bytes(t, t->rows)));
    *ints = (sb_ints){bytes, t->rows * t->columns, t->type == TENSOR_I32 ? SB_INT32 : SB_INT64};
    return tensor_read_rows(from->file, t, 0, t->rows, bytes);
}

static sb_status read_vector(arena *memory, const tensor_file *from, const char *name,
                             sb_ints *ints)
{
    tensor t;
    SB_TRY(tensor_find_ints(from, name, 1, &t));
    return read_ints(memory, from, &t, ints);
}

static sb_status read_key_rows(arena *memory, const tensor_file *from, const char *name,
                               int64_t key_count, sb_ints *ints)
{
    tensor t;
    SB_TRY(tensor_find_ints(from, name, 2, &t));
    if (t.rows != key_count) {
        return REFUSE("%s: tensor \"%s\" has shape %s, but needs a row for each of %" PRId64
                      " keys",
                      from->file->path, name, tensor_shape(&t).text, key_count);
    }
    return read_ints(memory, from, &t, ints);
}

static sb_status read_weights(arena *memory, const tensor_file *from, sb_batch_arrays *arrays)
{
    tensor t;
    SB_TRY(tensor_find_floats(from, "weights", 1, &t));
    float *weights = NULL;
    SB_TRY(RESERVE(memory, weights, t.rows));
    arrays->weights = weights;
    arrays->weight_count = t.rows;
    return tensor_read_rows(from->file, &t, 0, t.rows, weights);
}

static sb_status read_strides(arena *memory, const tensor_file *from, sb_batch_arrays *arrays)
{
    sb_ints *strides = &arrays->stride_per_key_per_rank;
    SB_TRY(read_key_rows(memory, from, "stride_per_key_per_rank", arrays->key_count, strides));
    if (strides->count == 0) {
        return REFUSE("%s: tensor \"stride_per_key_per_rank\" needs a column", from->file->path);
    }
    return SB_OK;
}

sb_status batch_read(arena *memory, const tensor_file *from, sb_batch *batch)
{
    sb_batch_arrays *arrays = &batch->arrays;
    *arrays = (sb_batch_arrays){0};
    SB_TRY(read_names(memory, from, "keys", &arrays->keys, &arrays->key_count));
    SB_TRY(read_vector(memory, from, "values", &arrays->values));
    SB_TRY(read_vector(memory, from, "lengths", &arrays->lengths));
    if (tensor_file_has(from, "weights")) {
        SB_TRY(read_weights(memory, from, arrays));
    }
    if (tensor_file_has(from, "stride_per_key_per_rank")) {
        SB_TRY(read_strides(memory, from, arrays));
    }
    if (tensor_file_has(from, "inverse_indices")) {
        SB_TRY(read_names(memory, from, "inverse_keys", &arrays->inverse_keys,
                          &arrays->inverse_key_count));
        SB_TRY(read_key_rows(memory, from, "inverse_indices", arrays->inverse_key_count,
                             &arrays->inverse_indices));
    }
    return SB_OK;
}
