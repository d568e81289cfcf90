/* Reads a batch file's tensors and metadata into the arrays of a batch. */
#include "base/handle.h"
#include "batch/file.h"

static const char *const KNOWN_TENSORS[] = {
    "values",          "lengths", "offsets", "weights", "stride_per_key_per_rank",
    "inverse_indices", "grad",    "dense",   "labels",  "sample_weights",
};

static sb_status parse_names(arena *memory, const char *text, const char *const **names,
                             int64_t *count)
{
    json_t *list = NULL;
    if (text) {
        SB_TRY(json_parse(memory, span_of(text), &list));
    }
    *count = (int64_t)json_array_size(list);
    const char **items = NULL;
    SB_TRY(RESERVE(memory, items, *count));
    bool all_names = json_is_array(list);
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

static sb_status find_key_rows(const tensor_file *from, const char *name, int64_t key_count,
                               tensor *t)
{
    SB_TRY(tensor_find_ints(from, name, 2, t));
    if (t->rows != key_count) {
        return REFUSE("%s: tensor \"%s\" has shape %s, but needs a row for each of %" PRId64
                      " keys",
                      from->file->path, name, tensor_shape(t).text, key_count);
    }
    return SB_OK;
}

static sb_status read_floats(arena *memory, const tensor_file *from, const char *name,
                             int dimensions, tensor *t, const float **data)
{
    float *floats = NULL;
    SB_TRY(tensor_find_floats(from, name, dimensions, t));
    SB_TRY(RESERVE(memory, floats, t->rows * t->columns));
    *data = floats;
    return tensor_read_rows(from->file, t, 0, t->rows, floats);
}

static sb_status read_strides(arena *memory, const tensor_file *from, sb_batch_arrays *arrays)
{
    tensor t;
    SB_TRY(find_key_rows(from, "stride_per_key_per_rank", arrays->key_count, &t));
    if (t.rows > 0 && t.columns == 0) {
        return REFUSE("%s: tensor \"stride_per_key_per_rank\" needs a column", from->file->path);
    }
    return read_ints(memory, from, &t, &arrays->stride_per_key_per_rank);
}

static sb_status read_bags(arena *memory, const tensor_file *from, sb_batch_arrays *arrays)
{
    bool has_offsets = tensor_file_has(from, "offsets");
    SB_TRY(read_vector(memory, from, "values", &arrays->values));
    if (has_offsets) {
        SB_TRY(read_vector(memory, from, "offsets", &arrays->offsets));
    }
    if (!has_offsets || tensor_file_has(from, "lengths")) {
        SB_TRY(read_vector(memory, from, "lengths", &arrays->lengths));
    }
    if (tensor_file_has(from, "weights")) {
        tensor t;
        SB_TRY(read_floats(memory, from, "weights", 1, &t, &arrays->weights));
        arrays->weight_count = t.rows;
    }
    return SB_OK;
}

/* A batch with no keys keeps its number of samples in the shape of an empty tensor, [0, samples].
 */
static sb_status read_inverse(arena *memory, const tensor_file *from, sb_batch_arrays *arrays)
{
    tensor t;
    SB_TRY(read_names(memory, from, "inverse_keys", &arrays->inverse_keys,
                      &arrays->inverse_key_count));
    SB_TRY(find_key_rows(from, "inverse_indices", arrays->inverse_key_count, &t));
    arrays->stride = t.rows == 0 ? t.columns : 0;
    return read_ints(memory, from, &t, &arrays->inverse_indices);
}

static sb_status read_arrays(arena *memory, const tensor_file *from, sb_batch_arrays *arrays)
{
    *arrays = (sb_batch_arrays){0};
    SB_TRY(tensor_file_allow_only(from, KNOWN_TENSORS, COUNT_OF(KNOWN_TENSORS)));
    SB_TRY(read_names(memory, from, "keys", &arrays->keys, &arrays->key_count));
    SB_TRY(read_bags(memory, from, arrays));
    if (tensor_file_has(from, "stride_per_key_per_rank")) {
        SB_TRY(read_strides(memory, from, arrays));
    }
    return tensor_file_has(from, "inverse_indices") ? read_inverse(memory, from, arrays) : SB_OK;
}

sb_status batch_read(arena *memory, const tensor_file *from, sb_batch *batch, arena *view_memory,
                     batch_view *view)
{
    SB_TRY(read_arrays(memory, from, &batch->arrays));
    return status_at(batch_inspect(view_memory, batch, view), "%s", from->file->path);
}

sb_status sb_batch_read(const char *path, sb_batch **batch)
{
    SCOPED_ARENA(scratch);
    tensor_file from;
    batch_view view = {0};
    *batch = NULL;
    SB_TRY(require_given(path, "path"));
    SB_TRY(tensor_file_open(&scratch, path, &from));
    SB_TRY(HANDLE_NEW(*batch));
    return batch_discard_on_error(batch_read(&(*batch)->memory, &from, *batch, &scratch, &view),
                                  batch);
}

static sb_status read_extra(arena *memory, const tensor_file *from, const char *name,
                            int dimensions, int64_t sample_count, batch_extras *extras)
{
    if (!tensor_file_has(from, name)) {
        return SB_OK;
    }
    tensor t;
    const float *data = NULL;
    SB_TRY(read_floats(memory, from, name, dimensions, &t, &data));
    if (t.rows != sample_count) {
        return REFUSE("%s: tensor \"%s\" has %" PRId64
                      " rows, so it cannot go with a batch of stride %" PRId64,
                      from->file->path, name, t.rows, sample_count);
    }
    batch_extras_add(extras, t, data);
    return SB_OK;
}

sb_status batch_read_extras(arena *memory, const char *path, int64_t sample_count,
                            batch_extras *extras)
{
    tensor_file from;
    SB_TRY(tensor_file_open(memory, path, &from));
    *extras = (batch_extras){.metadata = tensor_file_all_metadata(&from)};
    tensor labels = {0}; /* a vector, or a matrix if there are several */
    if (tensor_file_has(&from, "labels")) {
        SB_TRY(tensor_find_any(&from, "labels", &labels));
    }
    SB_TRY(read_extra(memory, &from, "grad", 2, sample_count, extras));
    SB_TRY(read_extra(memory, &from, "dense", 2, sample_count, extras));
    SB_TRY(read_extra(memory, &from, "labels", labels.dimensions, sample_count, extras));
    return read_extra(memory, &from, "sample_weights", 1, sample_count, extras);
}
