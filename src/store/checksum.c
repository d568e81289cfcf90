/* Computes checksums, and opens files that must match theirs. */
#include "store/checksum.h"

#include "base/stop.h"
#include "store/metadata.h"

enum { VALUES_AT_ONCE = 1 << 22 };

uint64_t checksum_of_metadata(json_t *metadata)
{
    uint64_t sum = 0;
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (metadata, key, value) {
        if (strcmp(key, CHECKSUM_METADATA) != 0 && strcmp(key, VERSION_KEY) != 0) {
            sum += random_bits(
                hash_span(span_of(key)) + hash_span(span_of(json_string_value(value))), 0);
        }
    }
    return sum;
}

static sb_status load_tensor(arena *memory, const file *from, checked_tensor *t)
{
    char *data = NULL;
    SB_TRY(shared_arena_new(memory, &t->storage));
    SB_TRY(status_at(RESERVE(&t->storage->memory, data, tensor_bytes(&t->shape, t->shape.rows)),
                     "%s", from->path));
    t->data = data;
    return tensor_read_rows(from, &t->shape, 0, t->shape.rows, data);
}

static sb_status sum_rows(checked_tensor *t)
{
    int64_t rows_at_once = divide_up(VALUES_AT_ONCE, t->shape.columns);
    for (int64_t first = 0; first < t->shape.rows; first += rows_at_once) {
        range rows = {first, min64(first + rows_at_once, t->shape.rows)};
        SB_TRY(stop_check());
        t->checksum += checksum_of_rows(&t->shape, rows,
                                        (const char *)t->data + tensor_bytes(&t->shape, first));
    }
    return SB_OK;
}

/* `mapping` is NULL if the tensor is to be read. */
static sb_status add_tensor(arena *memory, const char *mapping, const char *name, checked_file *f)
{
    SB_TRY(RESERVE(memory, f->tensors, f->count + 1));
    checked_tensor *t = &f->tensors[f->count++];
    SB_TRY(tensor_find_any(&f->opened, name, &t->shape));
    if (t->shape.offset % tensor_type_bytes(t->shape.type) != 0 || t->shape.columns == 0 ||
        !name[0]) {
        return REFUSE("%s: is damaged: tensor \"%s\" is not aligned, or has no name or columns",
                      f->opened.file->path, name);
    }
    if (mapping) {
        t->data = mapping + t->shape.offset;
    } else {
        SB_TRY(load_tensor(memory, f->opened.file, t));
    }
    SB_TRY(sum_rows(t));
    return dictionary_add_unique(memory, &f->names, name, "tensor");
}

static sb_status check_file(arena *memory, const char *path, bool maps, checked_file *f)
{
    const char *mapping = NULL;
    *f = (checked_file){0};
    SB_TRY(tensor_file_open(memory, path, &f->opened));
    f->metadata = tensor_file_all_metadata(&f->opened);
    if (!json_object_get(f->metadata, VOCABULARIES_METADATA)) {
        return REFUSE("%s: has no checksums of a model, so shardbag export did not write it", path);
    }
    SB_TRY(maps ? file_map(memory, f->opened.file, &mapping) : SB_OK);
    uint64_t sum = checksum_of_metadata(f->metadata);
    const char *name = NULL;
    json_t *entry = NULL;
    json_object_foreach (f->opened.header, name, entry) {
        if (strcmp(name, TENSOR_METADATA) != 0) {
            SB_TRY(add_tensor(memory, mapping, name, f));
            sum += f->tensors[f->count - 1].checksum;
        }
    }
    return metadata_has_checksum(f->metadata, CHECKSUM_METADATA, sum)
               ? SB_OK
               : REFUSE("%s: is damaged: it does not match its checksum; copy or export it again",
                        path);
}

sb_status checked_file_load(arena *memory, const char *path, checked_file *f)
{
    return check_file(memory, path, false, f);
}

sb_status checked_file_open(arena *memory, const char *path, checked_file *f)
{
    return check_file(memory, path, true, f);
}

const checked_tensor *checked_file_find(const checked_file *f, const char *name)
{
    int64_t number = dictionary_find(&f->names, span_of(name));
    return number < 0 ? NULL : &f->tensors[number];
}
