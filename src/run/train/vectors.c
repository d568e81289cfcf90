/* Reads a table's starting vectors: by id from a CSV or Parquet file, or by row number from a
 * tensor. */
#include "run/train/vectors.h"

#include "data/load/vector_file.h"
#include "embed/state/local_rows.h"
#include "source/paths.h"

enum { CHUNK_VALUES = 1 << 18 };

typedef struct vector_loader {
    const table_config *table;
    const vocabulary *vocabulary;
    local_table own;
    int64_t inherited_rows;
    int64_t offered;
    int64_t unknown; /* to the vocabulary */
} vector_loader;

/* A vector replaces no row that a warm start has kept, and displaces no key. */
static sb_status load_row(const vector_loader *loader, int64_t id, const float *vector)
{
    const sb_table *table = &loader->table->table;
    bool has_inherited = loader->inherited_rows > 0;
    if ((!table->keyed && id < loader->inherited_rows) ||
        local_table_write_row(loader->own, id, vector, has_inherited)) {
        return SB_OK;
    }
    bool can_admit_later = has_inherited && !table->frozen;
    return can_admit_later ? SB_OK
                           : REFUSE("the table has no room for this id; give it a fifth more "
                                    "rows than there are ids");
}

static sb_status take_vector(void *user, int64_t id, const float *vector)
{
    vector_loader *loader = user;
    loader->offered++;
    if (loader->table->ids == IDS_VOCABULARY) {
        id = hash_index_find(&loader->vocabulary->codes, (uint64_t)id) + 1;
        if (id == 0) {
            loader->unknown++;
            return SB_OK;
        }
    }
    return load_row(loader, id, vector);
}

static sb_status load_from_tensor(const vector_loader *loader, const file *from, const tensor *t,
                                  range rows)
{
    SCOPED_ARENA(scratch);
    int64_t at_once = divide_up(CHUNK_VALUES, t->columns);
    float *values = NULL;
    SB_TRY(RESERVE(&scratch, values, at_once * t->columns));
    for (int64_t first = rows.begin; first < rows.end; first += at_once) {
        tensor_slice chunk = {.type = TENSOR_F32,
                              .rows = {first, min64(first + at_once, rows.end)},
                              .columns = {0, t->columns},
                              .data = values};
        SB_TRY(slice_read(from, t, &chunk));
        for (int64_t row = first; row < chunk.rows.end; row++) {
            const float *vector = values + (row - first) * t->columns;
            SB_TRY(floats_find_not_finite(vector, t->columns) < 0
                       ? load_row(loader, row, vector)
                       : REFUSE("%s: row %" PRId64 " is not finite", from->path, row));
        }
    }
    return SB_OK;
}

/* Leaves `name` as it is if the file has no tensor. */
static sb_status name_only_tensor(const tensor_file *from, const char **name)
{
    const char *first = NULL;
    const char *key = NULL;
    json_t *entry = NULL;
    json_object_foreach (from->header, key, entry) {
        if (strcmp(key, TENSOR_METADATA) == 0) {
            continue;
        }
        if (first) {
            return REFUSE("%s: has several tensors; name one, as in {file: ..., tensor: %s}",
                          from->file->path, first);
        }
        *name = first = key;
    }
    return SB_OK;
}

static sb_status find_tensor(const tensor_file *from, const table_config *table, tensor *t)
{
    const char *name = table->vectors.tensor ? table->vectors.tensor : table->table.name;
    if (!table->vectors.tensor) {
        SB_TRY(name_only_tensor(from, &name));
    }
    SB_TRY(tensor_find_any(from, name, t));
    *t = (tensor){t->name, t->type == TENSOR_BF16 ? TENSOR_BF16 : TENSOR_F32, 2, table->table.rows,
                  .columns = table->table.dim};
    return tensor_find_shaped(from, t);
}

static sb_status read_tensor(const sb_job *job, const vector_loader *loader)
{
    SCOPED_ARENA(scratch);
    const table_config *table = loader->table;
    name_list files;
    tensor_file from;
    tensor t;
    if (table->ids != IDS_DIRECT && table->ids != IDS_HASH) {
        return REFUSE("a tensor has no ids, which ids: %s needs; use a CSV or Parquet file with a "
                      "column of them",
                      ID_NAMES[table->ids]);
    }
    SB_TRY(paths_expand(&scratch, job, vector_files_of(table), &files));
    if (files.count != 1) {
        return REFUSE("a tensor comes from one file");
    }
    SB_TRY(tensor_file_open(&scratch, files.items[0], &from));
    SB_TRY(find_tensor(&from, table, &t));
    for (int64_t i = loader->own.shards.begin; i < loader->own.shards.end; i++) {
        sb_shard own = {.struct_size = sizeof own};
        SB_TRY(sb_collection_shard(loader->own.collection, i, &own));
        SB_TRY(load_from_tensor(loader, from.file, &t,
                                (range){own.first_row, own.first_row + own.weights.rows}));
    }
    return SB_OK;
}

static sb_status load_table(const sb_job *job, vector_loader *loader, warner w)
{
    const vector_config *config = &loader->table->vectors;
    const char *ending = strrchr(config->file, '.');
    if (config->tensor ||
        (ending && span_equals_folded(span_of(ending), span_of(".safetensors")))) {
        return read_tensor(job, loader);
    }
    SB_TRY(vector_files_read(job, loader->table, take_vector, loader));
    if (loader->unknown > 0 && loader->unknown == loader->offered) {
        return REFUSE("%s: none of its %" PRId64
                      " ids is in the training rows; see that both write them alike",
                      config->file, loader->offered);
    }
    if (loader->unknown > 0) {
        warn_of(w,
                REFUSE("%s: %" PRId64 " of %" PRId64
                       " ids are not in the vocabulary of table \"%s\", so their vectors are "
                       "left out; ids: keyed would take them all",
                       config->file, loader->unknown, loader->offered, loader->table->table.name));
    }
    return SB_OK;
}

sb_status vectors_check(const sb_job *job)
{
    SCOPED_ARENA(scratch);
    for (const table_config *t = job->tables.items; t < job->tables.items + job->tables.count;
         t++) {
        name_list files;
        SB_TRY(status_at(paths_expand(&scratch, job, vector_files_of(t), &files),
                         "table \"%s\": vectors", t->table.name));
    }
    return SB_OK;
}

sb_status vectors_load(const sb_collection *tables, const sb_job *job, const codebook *book,
                       const warm_start *inherited, warner w)
{
    for (int64_t t = 0; t < job->tables.count; t++) {
        const table_config *table = &job->tables.items[t];
        vector_loader loader = {.table = table,
                                .vocabulary = &book->vocabularies[t],
                                .own = local_table_of(tables, t),
                                .inherited_rows = inherited ? inherited->tables[t].rows : 0};
        if (table->vectors.file) {
            SB_TRY(
                status_at(load_table(job, &loader, w), "table \"%s\": vectors", table->table.name));
        } else if (table->table.keyed && table->table.frozen && loader.inherited_rows == 0) {
            return REFUSE(
                "table \"%s\" is keyed and frozen, so it would stay empty; give it vectors",
                table->table.name);
        }
    }
    return SB_OK;
}
