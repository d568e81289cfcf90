/* Writes the arrays of a batch as a file's tensors and metadata. */
#include "base/draft.h"
#include "batch/file.h"

enum { MAX_TENSORS = 5 + MAX_BATCH_EXTRAS };

typedef struct contents {
    tensor tensors[MAX_TENSORS];
    const void *data[MAX_TENSORS];
    int64_t count;
} contents;

static void add_tensor(contents *c, tensor t, const void *data)
{
    c->tensors[c->count] = t;
    c->data[c->count++] = data;
}

static void add_ints(contents *c, tensor shape, sb_ints ints)
{
    shape.type = ints.type == SB_INT32 ? TENSOR_I32 : TENSOR_I64;
    add_tensor(c, shape, ints.data);
}

static sb_status lengths_of(arena *memory, const sb_batch_arrays *arrays, sb_ints *lengths)
{
    sb_ints offsets = arrays->offsets;
    *lengths = arrays->lengths;
    if (lengths->count == arrays_bag_count(arrays)) {
        return SB_OK;
    }
    int32_t *differences = NULL;
    SB_TRY(RESERVE(memory, differences, offsets.count - 1));
    for (int64_t bag = 0; bag + 1 < offsets.count; bag++) {
        differences[bag] = (int32_t)(ints_at(offsets, bag + 1) - ints_at(offsets, bag));
    }
    *lengths = (sb_ints){differences, offsets.count - 1, SB_INT32};
    return SB_OK;
}

/* Whether the file gets inverse_indices. A batch with no keys keeps its number of samples in that
 * tensor's shape, [0, samples]. */
static bool has_inverse_tensor(const sb_batch_arrays *arrays)
{
    return arrays->inverse_key_count > 0 || arrays->key_count == 0;
}

static sb_status list_tensors(arena *memory, const sb_batch_arrays *arrays,
                              const batch_extras *extras, contents *c)
{
    sb_ints lengths;
    SB_TRY(lengths_of(memory, arrays, &lengths));
    if (has_inverse_tensor(arrays)) {
        int64_t rows = arrays->inverse_key_count;
        int64_t columns = rows > 0 ? arrays->inverse_indices.count / rows : arrays->stride;
        add_ints(c, float_matrix("inverse_indices", rows, columns), arrays->inverse_indices);
    }
    add_ints(c, float_vector("values", arrays->values.count), arrays->values);
    add_ints(c, float_vector("lengths", lengths.count), lengths);
    sb_ints strides = arrays->stride_per_key_per_rank;
    if (strides.count > 0) {
        int64_t rows = arrays->key_count;
        add_ints(c, float_matrix("stride_per_key_per_rank", rows, strides.count / rows), strides);
    }
    if (arrays->weights) {
        add_tensor(c, float_vector("weights", arrays->weight_count), arrays->weights);
    }
    for (int64_t i = 0; i < extras->count; i++) {
        add_tensor(c, extras->tensors[i], extras->data[i]);
    }
    return SB_OK;
}

static sb_status check_utf8(const char *const *names, int64_t count)
{
    for (int64_t i = 0; i < count; i++) {
        if (!json_is_utf8(names[i])) {
            return REFUSE("key \"%s\": is not UTF-8 text, as a key in a file must be", names[i]);
        }
    }
    return SB_OK;
}

static json_t *put_names(json_t *metadata, const char *key, const char *const *names, int64_t count)
{
    return json_put(metadata, key, json_as_string(json_of_names(names, count), 0));
}

static sb_status make_metadata(arena *memory, const sb_batch_arrays *arrays, json_t *others,
                               json_t **metadata)
{
    SB_TRY(check_utf8(arrays->keys, arrays->key_count));
    SB_TRY(check_utf8(arrays->inverse_keys, arrays->inverse_key_count));
    json_t *all = json_is_object(others) ? json_copy(others) : json_object();
    json_object_del(all, "keys");
    json_object_del(all, "inverse_keys");
    all = put_names(all, "keys", arrays->keys, arrays->key_count);
    if (has_inverse_tensor(arrays)) {
        all = put_names(all, "inverse_keys", arrays->inverse_keys, arrays->inverse_key_count);
    }
    *metadata = all;
    return json_own(memory, *metadata);
}

sb_status batch_write(const sb_batch *batch, const batch_extras *extras, const char *path)
{
    SCOPED_ARENA(scratch);
    json_t *metadata = NULL;
    contents c = {0};
    span header;
    draft out;
    SB_TRY(make_metadata(&scratch, &batch->arrays, extras->metadata, &metadata));
    SB_TRY(list_tensors(&scratch, &batch->arrays, extras, &c));
    SB_TRY(tensor_lay_out_aligned(&scratch, c.tensors, c.count, metadata, &header));
    SB_TRY(draft_open(&scratch, path, &out));
    SB_TRY(file_append(out.file, header.data, header.length));
    for (int64_t i = 0; i < c.count; i++) {
        SB_TRY(tensor_write_rows(out.file, &c.tensors[i], 0, c.tensors[i].rows, c.data[i]));
    }
    return draft_publish(&out);
}
