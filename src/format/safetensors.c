/* Reading safetensors files. No size in a header is trusted before it has been checked against the
 * size of the file. */
#include "format/safetensors.h"

#include <stdlib.h>

#include "base/numbers.h"

static sb_status at_tensor(sb_status status, const tensor_file *tensors, const char *name)
{
    return status_at(status, "%s: tensor \"%s\"", tensors->file->path, name);
}

static sb_status check_version(const tensor_file *tensors)
{
    const char *text = tensor_file_metadata(tensors, VERSION_KEY);
    int64_t version = 1;
    if (text && !span_to_int64(span_of(text), &version)) {
        return REFUSE("%s: its " VERSION_KEY
                      " \"%s\" is not a whole number; mend it, or upgrade shardbag",
                      tensors->file->path, text);
    }
    return format_check_version(tensors->file->path, version,
                                tensor_format_version(tensor_file_all_metadata(tensors)));
}

static sb_status check_metadata(const tensor_file *tensors)
{
    json_t *metadata = tensor_file_all_metadata(tensors);
    bool is_text = !metadata || json_is_null(metadata) || json_is_object(metadata);
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (metadata, key, value) {
        is_text &= json_is_string(value);
    }
    return is_text ? check_version(tensors)
                   : REFUSE("%s: the metadata must map names to strings", tensors->file->path);
}

static sb_status read_extent(json_t *entry, range *extent)
{
    const char *type = NULL;
    json_t *shape = NULL;
    json_int_t begin = 0;
    json_int_t end = 0;
    if (json_unpack(entry, "{s:s, s:o, s:[II!]}", "dtype", &type, "shape", &shape, "data_offsets",
                    &begin, &end) != 0) {
        return REFUSE("needs a dtype, a shape and two data_offsets in the header");
    }
    *extent = (range){begin, end};
    return SB_OK;
}

static int compare_extents(const void *first, const void *second)
{
    const range *a = first;
    const range *b = second;
    return a->begin != b->begin ? (a->begin > b->begin) - (a->begin < b->begin)
                                : (a->end > b->end) - (a->end < b->end);
}

/* The format requires the tensors to cover the data exactly. Without this check, bytes that were
 * inserted or lost in a copy would shift the values unnoticed. */
static sb_status check_extents(const tensor_file *tensors)
{
    SCOPED_ARENA(scratch);
    range *extents = NULL;
    int64_t count = 0;
    SB_TRY(RESERVE(&scratch, extents, (int64_t)json_object_size(tensors->header)));
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (tensors->header, name, entry) {
        if (strcmp(name, TENSOR_METADATA) != 0) {
            SB_TRY(at_tensor(read_extent(entry, &extents[count++]), tensors, name));
        }
    }
    qsort(extents, (size_t)count, sizeof *extents, compare_extents);
    int64_t end = 0;
    for (int64_t i = 0; i < count; i++) {
        if (extents[i].begin != end || extents[i].end < end) {
            return REFUSE("%s: is damaged: its tensors overlap or leave a gap at byte %" PRId64
                          " of the data",
                          tensors->file->path, end);
        }
        end = extents[i].end;
    }
    int64_t data_bytes = tensors->file->bytes - tensors->data_offset;
    if (end != data_bytes) {
        return REFUSE("%s: is cut off or damaged: its header claims %" PRId64 " bytes of tensors, "
                      "and it has %" PRId64,
                      tensors->file->path, end, data_bytes);
    }
    return SB_OK;
}

sb_status tensor_file_open(arena *memory, const char *path, tensor_file *tensors)
{
    SB_TRY(file_open(memory, path, FILE_READ, &tensors->file));
    int64_t length = 0;
    SB_TRY(file_read(tensors->file, 0, &length, TENSOR_PREFIX_BYTES));
    if (length < 0 ||
        length > min64(MAX_TENSOR_HEADER_BYTES, tensors->file->bytes - TENSOR_PREFIX_BYTES)) {
        return REFUSE("%s: is cut off, or is not a safetensors file: its header claims %" PRIu64
                      " bytes",
                      path, (uint64_t)length);
    }
    SCOPED_ARENA(scratch);
    char *text = NULL;
    SB_TRY(RESERVE(&scratch, text, length));
    SB_TRY(file_read(tensors->file, TENSOR_PREFIX_BYTES, text, length));
    SB_TRY(status_at(json_parse(memory, (span){text, length}, &tensors->header),
                     "%s: safetensors header", path));
    if (!json_is_object(tensors->header)) {
        return REFUSE("%s: is not a safetensors file: its header is not a JSON object", path);
    }
    tensors->data_offset = TENSOR_PREFIX_BYTES + length;
    SB_TRY(check_metadata(tensors));
    return check_extents(tensors);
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
    json_object_del(others, TENSOR_METADATA);
    for (int64_t i = 0; i < count; i++) {
        json_object_del(others, names[i]);
    }
    const char *other = json_object_iter_key(json_object_iter(others));
    if (other) {
        return REFUSE("%s: tensor \"%s\" has no place here; rename or remove it",
                      tensors->file->path, other);
    }
    return SB_OK;
}

json_t *tensor_file_all_metadata(const tensor_file *tensors)
{
    return json_object_get(tensors->header, TENSOR_METADATA);
}

const char *tensor_file_metadata(const tensor_file *tensors, const char *key)
{
    return json_string_value(json_object_get(tensor_file_all_metadata(tensors), key));
}

bool tensor_type_from_json(const json_t *entry, tensor_type *type)
{
    const char *name = json_string_value(json_object_get(entry, "dtype"));
    for (int i = 0; name && TENSOR_TYPE_NAMES[i]; i++) {
        if (strcmp(name, TENSOR_TYPE_NAMES[i]) == 0) {
            *type = (tensor_type)i;
            return true;
        }
    }
    return false;
}

/* `found` comes with the wanted type, and gets the stored one, which may also be `other`. */
static sb_status accept_type(const json_t *entry, tensor_type other, tensor *found)
{
    tensor_type wanted = found->type;
    if (tensor_type_from_json(entry, &found->type) &&
        (found->type == wanted || found->type == other)) {
        return SB_OK;
    }
    return REFUSE("has type %s; save it as %s%s%s",
                  json_string_value(json_object_get(entry, "dtype")), TENSOR_TYPE_NAMES[wanted],
                  other == wanted ? "" : " or ", other == wanted ? "" : TENSOR_TYPE_NAMES[other]);
}

static sb_status read_entry(const tensor_file *tensors, json_t *entry, tensor_type other,
                            tensor *found)
{
    range extent = {0, 0};
    json_t *shape = json_object_get(entry, "shape");
    SB_TRY(read_extent(entry, &extent));
    SB_TRY(accept_type(entry, other, found));
    json_int_t rows = 0;
    json_int_t columns = 1;
    if (json_unpack(shape, found->dimensions == 1 ? "[I!]" : "[II!]", &rows, &columns) != 0 ||
        rows < 0 || columns < 0) {
        return REFUSE("must have %s", found->dimensions == 1 ? "one dimension" : "two dimensions");
    }
    found->rows = rows;
    found->columns = columns;
    int64_t bytes = 0;
    if (__builtin_mul_overflow(columns, tensor_type_bytes(found->type), &bytes) ||
        __builtin_mul_overflow(bytes, rows, &bytes) || bytes != range_size(extent)) {
        return REFUSE("has %" PRId64 " bytes, which is wrong for shape %s", range_size(extent),
                      tensor_shape(found).text);
    }
    found->offset = tensors->data_offset + extent.begin;
    return SB_OK;
}

static sb_status find(const tensor_file *tensors, tensor_type other, tensor *found)
{
    json_t *entry = json_object_get(tensors->header, found->name);
    if (!entry) {
        return REFUSE("%s: has no tensor \"%s\"", tensors->file->path, found->name);
    }
    return at_tensor(read_entry(tensors, entry, other, found), tensors, found->name);
}

sb_status tensor_find_typed(const tensor_file *tensors, tensor *wanted)
{
    return find(tensors, wanted->type, wanted);
}

sb_status tensor_find_floats(const tensor_file *tensors, const char *name, int dimensions,
                             tensor *found)
{
    *found = (tensor){name, TENSOR_F32, .dimensions = dimensions};
    return tensor_find_typed(tensors, found);
}

sb_status tensor_find_ints(const tensor_file *tensors, const char *name, int dimensions,
                           tensor *found)
{
    *found = (tensor){name, TENSOR_I32, .dimensions = dimensions};
    return find(tensors, TENSOR_I64, found);
}

sb_status tensor_find_any(const tensor_file *tensors, const char *name, tensor *found)
{
    const json_t *entry = json_object_get(tensors->header, name);
    bool is_vector = json_array_size(json_object_get(entry, "shape")) == 1;
    *found = (tensor){name, TENSOR_F32, .dimensions = is_vector ? 1 : 2};
    tensor_type_from_json(
        entry, &found->type); /* any other is refused, with the advice to save it as F32 */
    return tensor_find_typed(tensors, found);
}

sb_status tensor_find_shaped(const tensor_file *tensors, tensor *wanted)
{
    tensor found = *wanted;
    SB_TRY(tensor_find_typed(tensors, &found));
    if (found.rows != wanted->rows || found.columns != wanted->columns) {
        return REFUSE("%s: tensor \"%s\" has shape %s, where the job and its data call for %s",
                      tensors->file->path, found.name, tensor_shape(&found).text,
                      tensor_shape(wanted).text);
    }
    wanted->offset = found.offset;
    return SB_OK;
}
