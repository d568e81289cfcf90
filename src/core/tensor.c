/* Where a tensor's rows lie in a file, and the header that says so. */
#include "core/tensor.h"

#include "core/bf16.h"

#include <stdio.h>

#include "core/numbers.h"

const char *const TENSOR_TYPE_NAMES[] = {
    [TENSOR_F32] = "F32",
    [TENSOR_I32] = "I32",
    [TENSOR_I64] = "I64",
    [TENSOR_BF16] = "BF16",
    [TENSOR_U8] = "U8",
    [TENSOR_I8] = "I8",
    NULL,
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

sb_status tensor_lay_out(arena *memory, tensor *list, int64_t count, json_t *metadata, span *header)
{
    json_t *entries = json_pack("{s:{s:o}}", TENSOR_METADATA, "format_version",
                                json_sprintf("%d", FORMAT_VERSION));
    SB_TRY(json_own(memory, entries));
    int failed =
        metadata ? json_object_update(json_object_get(entries, TENSOR_METADATA), metadata) : 0;
    int64_t offset = 0;
    for (int64_t i = 0; i < count; i++) {
        list[i].offset = offset;
        offset += tensor_bytes(&list[i], list[i].rows);
        failed |= json_object_set_new(entries, list[i].name, entry_of(&list[i]));
    }
    span text;
    SB_TRY(json_print(memory, failed ? NULL : entries, JSON_COMPACT, &text));

    /* Spaces pad the header, so that the data starts on a multiple of eight bytes. */
    int64_t length = divide_up(text.length, 8) * 8;
    if (length > MAX_TENSOR_HEADER_BYTES) {
        return REFUSE("the names need a header past the %d bytes that safetensors allows",
                      MAX_TENSOR_HEADER_BYTES);
    }
    char *bytes = NULL;
    SB_TRY(RESERVE(memory, bytes, TENSOR_PREFIX_BYTES + length));
    memcpy(bytes, &length, TENSOR_PREFIX_BYTES);
    memset(bytes + TENSOR_PREFIX_BYTES, ' ', (size_t)length);
    memcpy(bytes + TENSOR_PREFIX_BYTES, text.data, (size_t)text.length - 1);
    for (int64_t i = 0; i < count; i++) {
        list[i].offset += TENSOR_PREFIX_BYTES + length;
    }
    *header = (span){bytes, TENSOR_PREFIX_BYTES + length};
    return SB_OK;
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
