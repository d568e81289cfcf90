/* Where a tensor's rows lie in a file, and the header that says so. */
#include "format/tensor.h"

#include <stdio.h>

#include "base/bf16.h"
#include "base/numbers.h"

/* The data starts on a multiple of this. */
enum { WIDEST_TYPE_BYTES = 8 };

const char *const TENSOR_TYPE_NAMES[] = {
    [TENSOR_F32] = "F32", [TENSOR_I32] = "I32", [TENSOR_I64] = "I64", [TENSOR_BF16] = "BF16",
    [TENSOR_U8] = "U8",   [TENSOR_I8] = "I8",   [TENSOR_F64] = "F64", NULL,
};

int64_t tensor_bytes(const tensor *t, int64_t rows)
{
    return rows * t->columns * tensor_type_bytes(t->type);
}

void tensor_convert(void *to, tensor_type to_type, const void *from, tensor_type from_type,
                    int64_t count)
{
    if (to_type == from_type) {
        memcpy(to, from, (size_t)(count * tensor_type_bytes(to_type)));
    } else if (to_type == TENSOR_BF16) {
        bf16_narrow_all(to, from, count);
    } else {
        bf16_widen_all(to, from, count);
    }
}

sb_status tensor_read_rows(const file *from, const tensor *t, int64_t first_row, int64_t rows,
                           void *data)
{
    return file_read(from, t->offset + tensor_bytes(t, first_row), data, tensor_bytes(t, rows));
}

sb_status tensor_write_rows(const file *to, const tensor *t, int64_t first_row, int64_t rows,
                            const void *data)
{
    return file_write(to, t->offset + tensor_bytes(t, first_row), data, tensor_bytes(t, rows));
}

json_t *tensor_shape_to_json(const tensor *t)
{
    return json_pack(t->dimensions == 1 ? "[I]" : "[II]", (json_int_t)t->rows,
                     (json_int_t)t->columns);
}

static json_t *entry_of(const tensor *t)
{
    return json_pack("{s:s, s:o, s:[II]}", "dtype", TENSOR_TYPE_NAMES[t->type], "shape",
                     tensor_shape_to_json(t), "data_offsets", (json_int_t)t->offset,
                     (json_int_t)t->offset + tensor_bytes(t, t->rows));
}

/* A file's header, while its tensors are placed. Offsets count from the start of the data. */
typedef struct layout {
    json_t *header;
    int64_t data_bytes;
} layout;

int tensor_format_version(const json_t *metadata)
{
    static const struct {
        const char *key;
        int version;
    } formats[] = {{SINCE_METADATA, DELTA_VERSION},
                   {VOCABULARIES_METADATA, EXPORT_VERSION},
                   {JOB_METADATA, SAVED_COLLECTION_VERSION}};
    for (int i = 0; i < COUNT_OF(formats); i++) {
        if (json_object_get(metadata, formats[i].key)) {
            return formats[i].version;
        }
    }
    return TENSORS_VERSION;
}

static sb_status start_layout(arena *memory, json_t *metadata, layout *placed)
{
    json_t *versioned =
        json_pack("{s:o}", VERSION_KEY, json_sprintf("%d", tensor_format_version(metadata)));
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (metadata, key, value) {
        versioned = json_put(versioned, key, json_incref(value));
    }
    *placed = (layout){.header = json_pack("{s:o}", TENSOR_METADATA, versioned)};
    return json_own(memory, placed->header);
}

static sb_status place_tensor(layout *placed, tensor *t)
{
    if (json_object_get(placed->header, t->name)) {
        return REFUSE("two entries of a safetensors file would have the name \"%s\"", t->name);
    }
    t->offset = placed->data_bytes;
    placed->data_bytes += tensor_bytes(t, t->rows);
    return json_object_set_new(placed->header, t->name, entry_of(t)) == 0
               ? SB_OK
               : status_new(SB_ERROR_MEMORY, "cannot allocate a safetensors header");
}

/* Prints the header, padded with spaces, and moves the tensors past it. */
static sb_status finish_layout(arena *memory, const layout *placed, tensor *list, int64_t count,
                               span *header)
{
    span text;
    SB_TRY(json_print(memory, placed->header, JSON_COMPACT, &text));
    int64_t length = divide_up(text.length, WIDEST_TYPE_BYTES) * WIDEST_TYPE_BYTES;
    if (length > MAX_TENSOR_HEADER_BYTES) {
        return REFUSE("the names need a header past the %d bytes that safetensors allows",
                      MAX_TENSOR_HEADER_BYTES);
    }
    char *bytes = NULL;
    SB_TRY(RESERVE(memory, bytes, TENSOR_PREFIX_BYTES + length));
    memcpy(bytes, &length, TENSOR_PREFIX_BYTES);
    memset(bytes + TENSOR_PREFIX_BYTES, ' ', (size_t)length);
    memcpy(bytes + TENSOR_PREFIX_BYTES, text.data, (size_t)text.length - 1);
    *header = (span){bytes, TENSOR_PREFIX_BYTES + length};
    for (int64_t i = 0; i < count; i++) {
        list[i].offset += header->length;
    }
    return SB_OK;
}

sb_status tensor_lay_out(arena *memory, tensor *list, int64_t count, json_t *metadata, span *header)
{
    layout placed;
    SB_TRY(start_layout(memory, metadata, &placed));
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(place_tensor(&placed, &list[i]));
    }
    return finish_layout(memory, &placed, list, count, header);
}

sb_status tensor_lay_out_aligned(arena *memory, tensor *list, int64_t count, json_t *metadata,
                                 span *header)
{
    layout placed;
    SB_TRY(start_layout(memory, metadata, &placed));
    for (int64_t bytes = WIDEST_TYPE_BYTES; bytes > 0; bytes /= 2) {
        for (int64_t i = 0; i < count; i++) {
            if (tensor_type_bytes(list[i].type) == bytes) {
                SB_TRY(place_tensor(&placed, &list[i]));
            }
        }
    }
    return finish_layout(memory, &placed, list, count, header);
}

short_text tensor_shape(const tensor *t)
{
    short_text printed;
    if (t->dimensions == 1) {
        snprintf(printed.text, sizeof printed.text, "[%" PRId64 "]", t->rows);
    } else {
        snprintf(printed.text, sizeof printed.text, "[%" PRId64 ", %" PRId64 "]", t->rows,
                 t->columns);
    }
    return printed;
}
