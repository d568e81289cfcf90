/* Writes all ranks' shard files, lists them in a manifest, and finds a slice's values in them. */
#include "store/checkpoint/shard_set.h"

#include "comm/agreement.h"
#include "comm/gather.h"
#include "job/tables.h"
#include "store/checkpoint/manifest.h"

enum { MAX_COLUMNS = INT32_MAX };

static json_t *range_to_json(range r)
{
    return json_pack("[II]", (json_int_t)r.begin, (json_int_t)r.end);
}

static json_t *file_to_json(const shard_file *f)
{
    json_t *slices = json_array();
    for (int64_t i = 0; i < f->slice_count; i++) {
        const tensor_slice *slice = &f->slices[i];
        slices = json_push(
            slices, json_pack("{s:I, s:s, s:o, s:o}", "tensor", (json_int_t)slice->tensor, "dtype",
                              TENSOR_TYPE_NAMES[slice->type], "rows", range_to_json(slice->rows),
                              "columns", range_to_json(slice->columns)));
    }
    return json_pack("{s:I, s:I, s:o, s:o}", "rank", (json_int_t)f->rank, "bytes",
                     (json_int_t)f->bytes, "checksum", json_of_hash(f->checksum), "pieces", slices);
}

json_t *shard_set_put(json_t *manifest, const shard_set *set)
{
    json_t *tensors = json_array();
    json_t *files = json_array();
    for (const tensor *t = set->tensors; t < set->tensors + set->tensor_count; t++) {
        tensors = json_push(tensors, json_pack("{s:s, s:s, s:o}", "name", t->name, "dtype",
                                               TENSOR_TYPE_NAMES[t->type], "shape",
                                               tensor_shape_to_json(t)));
    }
    for (int64_t i = 0; i < set->file_count; i++) {
        files = json_push(files, file_to_json(&set->files[i]));
    }
    return json_put(json_put(manifest, "tensors", tensors), "shards", files);
}

/* Takes the slice's bytes from those that are left of its file. */
static tensor_slice slice_from_json(json_reader *r, const json_t *entry, int64_t *bytes_left)
{
    tensor_slice slice = {0};
    slice.tensor = reader_count(r, entry, "tensor", MAX_STORED_COUNT);
    reader_require(r, tensor_type_from_json(entry, &slice.type), "dtype");
    slice.rows = reader_range(r, entry, "rows", MAX_ROWS);
    slice.columns = reader_range(r, entry, "columns", MAX_COLUMNS);
    bool fits = range_size(slice.rows) <= *bytes_left / slice_row_bytes(&slice);
    reader_require(r, fits, "pieces");
    *bytes_left -= fits ? slice_bytes(&slice) : 0;
    return slice;
}

static sb_status file_from_json(arena *memory, json_reader *r, const json_t *entry, shard_file *f)
{
    const json_t *slices = json_object_get(entry, "pieces");
    *f = (shard_file){.slice_count = (int64_t)json_array_size(slices)};
    f->rank = reader_count(r, entry, "rank", MAX_RANKS);
    f->bytes = reader_count(r, entry, "bytes", MAX_STORED_COUNT);
    f->checksum = reader_hash(r, entry, "checksum");
    SB_TRY(RESERVE(memory, f->slices, f->slice_count));
    int64_t bytes_left = f->bytes;
    for (int64_t i = 0; i < f->slice_count; i++) {
        f->slices[i] = slice_from_json(r, json_array_get(slices, (size_t)i), &bytes_left);
    }
    return SB_OK;
}

static tensor tensor_from_json(json_reader *r, const json_t *entry)
{
    const json_t *shape = json_object_get(entry, "shape");
    tensor t = {.name = json_string_value(json_object_get(entry, "name")),
                .dimensions = json_array_size(shape) == 1 ? 1 : 2,
                .columns = 1};
    reader_require(r, t.name != NULL, "name");
    reader_require(r, tensor_type_from_json(entry, &t.type), "dtype");
    t.rows = reader_integer(r, json_array_get(shape, 0), "shape", 1, MAX_ROWS);
    if (t.dimensions == 2) {
        t.columns = reader_integer(r, json_array_get(shape, 1), "shape", 1,
                                   min64(MAX_COLUMNS, MAX_STORED_COUNT / t.rows));
    }
    return t;
}

static void check_types(json_reader *r, const shard_set *set, const shard_file *f)
{
    for (int64_t i = 0; i < f->slice_count; i++) {
        const tensor_slice *slice = &f->slices[i];
        reader_require(r,
                       slice->tensor < set->tensor_count &&
                           set->tensors[slice->tensor].type == tensor_type_widened(slice->type),
                       "dtype");
    }
}

static sb_status index_tensors(shard_set *set)
{
    SB_TRY(RESERVE(set->memory, set->slices_of, set->tensor_count));
    for (int64_t i = 0; i < set->tensor_count; i++) {
        SB_TRY(dictionary_add_unique(set->memory, &set->names, set->tensors[i].name, "tensor"));
    }
    for (int64_t i = 0; i < set->file_count; i++) {
        SB_TRY(shard_file_list_slices(set->memory, &set->files[i], set->slices_of));
    }
    return SB_OK;
}

sb_status shard_set_open(arena *memory, json_reader *r, const json_t *manifest, const char *folder,
                         shard_set *set)
{
    const json_t *tensors = json_object_get(manifest, "tensors");
    const json_t *files = json_object_get(manifest, "shards");
    *set = (shard_set){.tensor_count = (int64_t)json_array_size(tensors),
                       .file_count = (int64_t)json_array_size(files),
                       .memory = memory,
                       .folder = folder};
    SB_TRY(RESERVE(memory, set->tensors, set->tensor_count));
    SB_TRY(RESERVE(memory, set->files, set->file_count));
    for (int64_t i = 0; i < set->tensor_count; i++) {
        set->tensors[i] = tensor_from_json(r, json_array_get(tensors, (size_t)i));
    }
    for (int64_t i = 0; i < set->file_count; i++) {
        SB_TRY(file_from_json(memory, r, json_array_get(files, (size_t)i), &set->files[i]));
        check_types(r, set, &set->files[i]);
    }
    SB_TRY(reader_check(r));
    return index_tensors(set);
}

/* Gives the file's entry in the manifest as text, which is how rank 0 learns of it. */
static sb_status write_own_file(arena *memory, int rank, const slice_list *list, const char *folder,
                                span *text)
{
    shard_file own = {.rank = rank};
    SB_TRY(shard_file_write(memory, folder, list, &own));
    json_t *entry = file_to_json(&own);
    SB_TRY(json_own(memory, entry));
    return json_print(memory, entry, JSON_COMPACT, text);
}

static sb_status collect_files(arena *memory, const span *texts, int rank_count, shard_set *set)
{
    SB_TRY(RESERVE(memory, set->files, rank_count));
    for (int rank = 0; rank < rank_count; rank++) {
        SCOPED_ARENA(scratch);
        json_t *entry = NULL;
        shard_file *next = &set->files[set->file_count];
        SB_TRY(json_parse(&scratch, texts[rank], &entry));
        SB_TRY(file_from_json(memory, &(json_reader){0}, entry, next));
        set->file_count += next->slice_count > 0;
    }
    return SB_OK;
}

sb_status shard_set_write(arena *memory, sb_context *context, const slice_list *list,
                          const char *folder, shard_set *written)
{
    span own = {"", 0};
    span *all = NULL;
    *written = (shard_set){list->tensors, .tensor_count = list->tensor_count};
    SB_TRY_ALL(context, write_own_file(memory, context->rank, list, folder, &own));
    SB_TRY(comm_gather_bytes(memory, context, own, &all));
    return sb_context_agree(
        context, context->rank == 0 ? collect_files(memory, all, context->size, written) : SB_OK);
}

int64_t shard_set_bytes(const shard_set *set)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < set->file_count; i++) {
        bytes += set->files[i].bytes;
    }
    return bytes;
}

const tensor *shard_set_find(const shard_set *set, const char *name)
{
    int64_t number = dictionary_find(&set->names, span_of(name));
    return number < 0 ? NULL : &set->tensors[number];
}

sb_status shard_set_lacks(const shard_set *set, const char *name)
{
    return status_new(SB_ERROR_DAMAGED, "%s: has no tensor \"%s\"", set->folder, name);
}

sb_status shard_set_read(const shard_set *set, const tensor *t, tensor_slice wanted)
{
    const tensor *stored = shard_set_find(set, t->name);
    if (!stored || stored->type != t->type || stored->rows != t->rows ||
        stored->columns != t->columns) {
        return status_new(SB_ERROR_DAMAGED, "%s: has no tensor \"%s\" of shape %s", set->folder,
                          t->name, tensor_shape(t).text);
    }
    int64_t found = 0;
    for (const stored_slice *slice = set->slices_of[stored - set->tensors]; slice;
         slice = slice->next) {
        SB_TRY(as_damage(shard_file_read(set->memory, set->folder, slice, &wanted, &found)));
    }
    return found == range_size(wanted.rows) * range_size(wanted.columns)
               ? SB_OK
               : status_new(SB_ERROR_DAMAGED, "%s: its shards do not cover \"%s\" once",
                            set->folder, t->name);
}

sb_status shard_set_read_all(const shard_set *set, const slice_list *wanted)
{
    for (int64_t i = 0; i < wanted->slice_count; i++) {
        SB_TRY(shard_set_read(set, &wanted->tensors[wanted->slices[i].tensor], wanted->slices[i]));
    }
    return SB_OK;
}
