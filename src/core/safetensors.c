/* Reading and laying out safetensors files. No size in a header is trusted before it has been held
 * against the size of the file. */
#include "core/safetensors.h"

#include <stdio.h>

#include "core/numbers.h"

enum { PREFIX_BYTES = 8, MAX_HEADER_BYTES = 100000000 };

static const struct {
    const char *name;
    int64_t bytes;
} types[] = {[TENSOR_F32] = {"F32", 4}, [TENSOR_I32] = {"I32", 4}, [TENSOR_I64] = {"I64", 8}};

static sb_status check_version(const tensor_file *tensors)
{
    const char *text = tensor_file_metadata(tensors, "format_version");
    int64_t version = FORMAT_VERSION;
    if (text && (!span_to_int64(span_of(text), &version) || version != FORMAT_VERSION)) {
        return REFUSE("%s: has format_version \"%s\", and this release reads version %d; upgrade "
                      "shardbag",
                      tensors->file->path, text, FORMAT_VERSION);
    }
    return SB_OK;
}

sb_status tensor_file_open(arena *memory, const char *path, tensor_file *tensors)
{
    SB_TRY(file_open(memory, path, FILE_READ, &tensors->file));
    int64_t length = 0;
    SB_TRY(file_read(tensors->file, 0, &length, PREFIX_BYTES));
    if (length < 0 || length > min64(MAX_HEADER_BYTES, tensors->file->bytes - PREFIX_BYTES)) {
        return REFUSE("%s: is cut off, or is not a safetensors file: its header claims %" PRIu64
                      " bytes",
                      path, (uint64_t)length);
    }
    SCOPED_ARENA(scratch);
    char *text = NULL;
    SB_TRY(RESERVE(&scratch, text, length));
    SB_TRY(file_read(tensors->file, PREFIX_BYTES, text, length));
    SB_TRY(status_at(json_parse(memory, (span){text, length}, &tensors->header),
                     "%s: safetensors header", path));
    tensors->data_offset = PREFIX_BYTES + length;
    return check_version(tensors);
}

bool tensor_file_has(const tensor_file *tensors, const char *name)
{
    return json_object_get(tensors->header, name) != NULL;
}

sb_status tensor_file_allow_only(const tensor_file *tensors, const char *const *names,
                                 int64_t count)
{
    SCOPED_ARENA(scratch);
    json_t *others = json_copy(tensors->header);
    SB_TRY(json_own(&scratch, others));
    json_object_del(others, "__metadata__");
    for (int64_t i = 0; i < count; i++) {
        json_object_del(others, names[i]);
    }
    const char *other = json_object_iter_key(json_object_iter(others));
    if (other) {
        return REFUSE("%s: tensor \"%s\" has no place in this run; rename or remove it",
                      tensors->file->path, other);
    }
    return SB_OK;
}

const char *tensor_file_metadata(const tensor_file *tensors, const char *key)
{
    return json_string_value(
        json_object_get(json_object_get(tensors->header, "__metadata__"), key));
}

static sb_status read_type(const char *name, bool floats, tensor *found)
{
    for (int type = 0; type < COUNT_OF(types); type++) {
        if (strcmp(name, types[type].name) == 0 && floats == (type == TENSOR_F32)) {
            found->type = (tensor_type)type;
            return SB_OK;
        }
    }
    return REFUSE("has type %s; save it as %s", name, floats ? "F32" : "I32 or I64");
}

static sb_status read_entry(const tensor_file *tensors, json_t *entry, bool floats, tensor *found)
{
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0;
    json_int_t end = 0;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &begin, &end) != 0) {
        return REFUSE("needs a dtype, a shape and two data_offsets in the header");
    }
    SB_TRY(read_type(type, floats, found));
    json_int_t rows = 0;
    json_int_t columns = 1;
    if (json_unpack(shape, found->dimensions == 1 ? "[I!]" : "[II!]", &rows, &columns) != 0 ||
        rows < 0 || columns < 0) {
        return REFUSE("must have %s", found->dimensions == 1 ? "one dimension" : "two dimensions");
    }
    found->rows = rows;
    found->columns = columns;
    if (begin < 0 || end < begin || end > tensors->file->bytes - tensors->data_offset) {
        return REFUSE("lies outside the file, which is cut off or damaged");
    }
    int64_t bytes = 0;
    if (__builtin_mul_overflow(columns, types[found->type].bytes, &bytes) ||
        __builtin_mul_overflow(bytes, rows, &bytes) || bytes != end - begin) {
        return REFUSE("has %lld bytes, which is wrong for shape %s", end - begin,
                      tensor_shape(found).text);
    }
    found->offset = tensors->data_offset + begin;
    return SB_OK;
}

static sb_status find(const tensor_file *tensors, bool floats, tensor *found)
{
    json_t *entry = json_object_get(tensors->header, found->name);
    if (!entry) {
        return REFUSE("%s: has no tensor \"%s\"", tensors->file->path, found->name);
    }
    return status_at(read_entry(tensors, entry, floats, found), "%s: tensor \"%s\"",
                     tensors->file->path, found->name);
}

sb_status tensor_find_floats(const tensor_file *tensors, const char *name, int dimensions,
                             tensor *found)
{
    *found = (tensor){.name = name, .dimensions = dimensions};
    return find(tensors, true, found);
}

sb_status tensor_find_ints(const tensor_file *tensors, const char *name, int dimensions,
                           tensor *found)
{
    *found = (tensor){.name = name, .dimensions = dimensions};
    return find(tensors, false, found);
}

sb_status tensor_find_shaped(const tensor_file *tensors, tensor *wanted)
{
    tensor found;
    SB_TRY(tensor_find_floats(tensors, wanted->name, wanted->dimensions, &found));
    if (found.rows != wanted->rows || found.columns != wanted->columns) {
        return REFUSE("%s: tensor \"%s\" has shape %s, where the job and the batch call for %s",
                      tensors->file->path, found.name, tensor_shape(&found).text,
                      tensor_shape(wanted).text);
    }
    wanted->offset = found.offset;
    return SB_OK;
}

int64_t tensor_bytes(const tensor *t, int64_t rows)
{
    return rows * t->columns * types[t->type].bytes;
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

static json_t *entry_of(const tensor *t)
{
    json_t *shape =
        json_pack(t->dimensions == 1 ? "[I]" : "[II]", (json_int_t)t->rows, (json_int_t)t->columns);
    return json_pack("{s:s, s:o, s:[II]}", "dtype", types[t->type].name, "shape", shape,
                     "data_offsets", (json_int_t)t->offset,
                     (json_int_t)t->offset + tensor_bytes(t, t->rows));
}

sb_status tensor_lay_out(arena *memory, tensor *list, int64_t count, json_t *metadata, span *header)
{
    json_t *entries = json_pack("{s:{s:o}}", "__metadata__", "format_version",
                                json_sprintf("%d", FORMAT_VERSION));
    SB_TRY(json_own(memory, entries));
    int failed =
        metadata ? json_object_update(json_object_get(entries, "__metadata__"), metadata) : 0;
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
    char *bytes = NULL;
    SB_TRY(RESERVE(memory, bytes, PREFIX_BYTES + length));
    memcpy(bytes, &length, PREFIX_BYTES);
    memset(bytes + PREFIX_BYTES, ' ', (size_t)length);
    memcpy(bytes + PREFIX_BYTES, text.data, (size_t)text.length - 1);
    for (int64_t i = 0; i < count; i++) {
        list[i].offset += PREFIX_BYTES + length;
    }
    *header = (span){bytes, PREFIX_BYTES + length};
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
