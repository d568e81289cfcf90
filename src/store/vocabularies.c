/* A dictionary's own arrays are the two tensors. */
#include "store/vocabularies.h"

#include "core/numbers.h"
#include "core/safetensors.h"
#include "data/record.h"

#define MEANS "dense.means"
#define SCALES "dense.scales"

static sb_status name_tensors(arena *memory, const table_config *table, tensor *offsets,
                              tensor *bytes)
{
    *offsets = (tensor){NULL, TENSOR_I64, .dimensions = 1, .columns = 1};
    *bytes = (tensor){NULL, TENSOR_U8, .dimensions = 1, .columns = 1};
    SB_TRY(arena_print(memory, &offsets->name, "%s.offsets", table->table.name));
    return arena_print(memory, &bytes->name, "%s.bytes", table->table.name);
}

/* The first of the contents is the header. */
typedef struct packing_list {
    arena *memory;
    tensor *tensors;
    span *contents;
    int64_t count;
} packing_list;

static sb_status pack(packing_list *list, tensor t, int64_t rows, const void *data)
{
    SB_TRY(RESERVE(list->memory, list->tensors, list->count + 1));
    SB_TRY(RESERVE(list->memory, list->contents, list->count + 2));
    t.rows = rows;
    list->tensors[list->count++] = t;
    list->contents[list->count] = (span){data, tensor_bytes(&t, rows)};
    return SB_OK;
}

static sb_status pack_tables(packing_list *list, const sb_job *job, const codebook *book,
                             tensor_type type)
{
    static const int64_t no_words[] = {0};
    for (int64_t t = 0; t < job->tables.count; t++) {
        const dictionary *words = &book->vocabularies[t].words;
        const int64_t *starts = words->count ? words->starts : no_words;
        tensor offsets;
        tensor bytes;
        if (job->tables.items[t].ids == IDS_VOCABULARY) {
            SB_TRY(name_tensors(list->memory, &job->tables.items[t], &offsets, &bytes));
            SB_TRY(type == TENSOR_I64 ? pack(list, offsets, words->count + 1, starts)
                                      : pack(list, bytes, starts[words->count], words->bytes));
        }
    }
    return SB_OK;
}

/* The widest types come first, so that all stay aligned. */
sb_status vocabularies_write(const sb_job *job, const codebook *book, const char *path)
{
    SCOPED_ARENA(scratch);
    packing_list list = {.memory = &scratch};
    SB_TRY(RESERVE(&scratch, list.contents, 1));
    SB_TRY(pack_tables(&list, job, book, TENSOR_I64));
    if (job->data.standardize) {
        SB_TRY(pack(&list, float_vector(MEANS, 0), book->dense_count, book->means));
        SB_TRY(pack(&list, float_vector(SCALES, 0), book->dense_count, book->scales));
    }
    SB_TRY(pack_tables(&list, job, book, TENSOR_U8));
    SB_TRY(tensor_lay_out(&scratch, list.tensors, list.count, NULL, list.contents));
    return file_replace(path, list.contents, 1 + list.count);
}

static sb_status add_words(arena *memory, const int64_t *starts, int64_t count, span bytes,
                           vocabulary *v)
{
    if (count < 0 || starts[0] != 0 || starts[count] != bytes.length) {
        return REFUSE("its offsets must run from 0 to the number of its bytes");
    }
    for (int64_t i = 0; i < count; i++) {
        int64_t number = 0;
        if (starts[i + 1] <= starts[i] || starts[i + 1] > bytes.length) {
            return REFUSE("its offsets must rise, but do not at position %" PRId64, i + 1);
        }
        span word = {bytes.data + starts[i], starts[i + 1] - starts[i]};
        SB_TRY(dictionary_add(memory, &v->words, word, &number));
        SB_TRY(hash_index_add(memory, &v->codes, code_of(word), &number));
        if (number != i) {
            return REFUSE("it has " QUOTED " twice", QUOTE(word));
        }
    }
    return SB_OK;
}

static sb_status read_table(arena *memory, const tensor_file *from, const table_config *table,
                            vocabulary *v)
{
    SCOPED_ARENA(scratch);
    tensor offsets;
    tensor bytes;
    int64_t *starts = NULL;
    char *text = NULL;
    SB_TRY(name_tensors(&scratch, table, &offsets, &bytes));
    SB_TRY(tensor_find_typed(from, &offsets));
    SB_TRY(tensor_find_typed(from, &bytes));
    SB_TRY(RESERVE(&scratch, starts, offsets.rows));
    SB_TRY(RESERVE(&scratch, text, bytes.rows));
    SB_TRY(tensor_read_rows(from->file, &offsets, 0, offsets.rows, starts));
    SB_TRY(tensor_read_rows(from->file, &bytes, 0, bytes.rows, text));
    return status_at(add_words(memory, starts, offsets.rows - 1, (span){text, bytes.rows}, v),
                     "%s: table \"%s\"", from->file->path, table->table.name);
}

static sb_status read_scaling(const tensor_file *from, const char *name, int64_t count,
                              float *values)
{
    tensor wanted = float_vector(name, count);
    SB_TRY(tensor_find_shaped(from, &wanted));
    SB_TRY(tensor_read_rows(from->file, &wanted, 0, count, values));
    return floats_find_not_finite(values, count) < 0
               ? SB_OK
               : REFUSE("%s: tensor \"%s\" is not finite", from->file->path, name);
}

sb_status vocabularies_read(arena *memory, const sb_job *job, const char *path, codebook *book)
{
    SCOPED_ARENA(scratch);
    tensor_file from;
    SB_TRY(tensor_file_open(&scratch, path, &from));
    SB_TRY(codebook_init(memory, job, book));
    for (int64_t t = 0; t < job->tables.count; t++) {
        const table_config *table = &job->tables.items[t];
        SB_TRY(table->ids == IDS_VOCABULARY
                   ? read_table(memory, &from, table, &book->vocabularies[t])
                   : SB_OK);
    }
    if (!job->data.standardize) {
        return SB_OK;
    }
    SB_TRY(read_scaling(&from, MEANS, book->dense_count, book->means));
    return read_scaling(&from, SCALES, book->dense_count, book->scales);
}

sb_status vocabularies_beside(arena *memory, const char *weights_path, const char **path)
{
    const char *ending = strrchr(weights_path, '.');
    size_t kept = ending && strcmp(ending, ".safetensors") == 0 ? (size_t)(ending - weights_path)
                                                                : strlen(weights_path);
    return arena_print(memory, path, "%.*s.vocabularies.safetensors", (int)kept, weights_path);
}
