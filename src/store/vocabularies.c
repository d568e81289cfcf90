/* A dictionary's own arrays are the two tensors. */
#include "store/vocabularies.h"

#include "core/numbers.h"
#include "core/safetensors.h"

bool job_has_vocabularies(const sb_job *job)
{
    bool has_one = false;
    for (int64_t t = 0; t < job->tables.count; t++) {
        has_one |= job->tables.items[t].ids == IDS_VOCABULARY;
    }
    return has_one;
}

static sb_status name_tensors(arena *memory, const table_config *table, tensor *offsets,
                              tensor *bytes)
{
    *offsets = (tensor){NULL, TENSOR_I64, .dimensions = 1, .columns = 1};
    *bytes = (tensor){NULL, TENSOR_U8, .dimensions = 1, .columns = 1};
    SB_TRY(arena_print(memory, &offsets->name, "%s.offsets", table->table.name));
    return arena_print(memory, &bytes->name, "%s.bytes", table->table.name);
}

/* All offsets come first, so that they stay aligned. */
sb_status vocabularies_write(const sb_job *job, const dictionary *words, const char *path)
{
    static const int64_t no_words[] = {0};
    SCOPED_ARENA(scratch);
    tensor *tensors = NULL;
    span *contents = NULL;
    int64_t count = 0;
    for (int64_t t = 0; t < job->tables.count; t++) {
        count += job->tables.items[t].ids == IDS_VOCABULARY;
    }
    SB_TRY(RESERVE(&scratch, tensors, 2 * count));
    SB_TRY(RESERVE(&scratch, contents, 1 + 2 * count));
    for (int64_t t = 0, i = 0; t < job->tables.count; t++) {
        if (job->tables.items[t].ids == IDS_VOCABULARY) {
            const int64_t *starts = words[t].count ? words[t].starts : no_words;
            SB_TRY(name_tensors(&scratch, &job->tables.items[t], &tensors[i], &tensors[count + i]));
            tensors[i].rows = words[t].count + 1;
            tensors[count + i].rows = starts[words[t].count];
            contents[1 + i] =
                (span){(const char *)starts, tensor_bytes(&tensors[i], tensors[i].rows)};
            contents[1 + count + i++] = (span){words[t].bytes, starts[words[t].count]};
        }
    }
    SB_TRY(tensor_lay_out(&scratch, tensors, 2 * count, NULL, contents));
    return file_replace(path, contents, 1 + 2 * count);
}

static sb_status add_words(arena *memory, const int64_t *starts, int64_t count, span bytes,
                           dictionary *words)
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
        SB_TRY(dictionary_add(memory, words, word, &number));
        if (number != i) {
            return REFUSE("it has " QUOTED " twice", QUOTE(word));
        }
    }
    return SB_OK;
}

static sb_status read_table(arena *memory, const tensor_file *from, const table_config *table,
                            dictionary *words)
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
    return status_at(add_words(memory, starts, offsets.rows - 1, (span){text, bytes.rows}, words),
                     "%s: table \"%s\"", from->file->path, table->table.name);
}

sb_status vocabularies_read(arena *memory, const sb_job *job, const char *path, dictionary **words)
{
    SCOPED_ARENA(scratch);
    tensor_file from;
    SB_TRY(tensor_file_open(&scratch, path, &from));
    SB_TRY(RESERVE(memory, *words, job->tables.count));
    for (int64_t t = 0; t < job->tables.count; t++) {
        const table_config *table = &job->tables.items[t];
        SB_TRY(table->ids == IDS_VOCABULARY ? read_table(memory, &from, table, &(*words)[t])
                                            : SB_OK);
    }
    return SB_OK;
}

sb_status vocabularies_beside(arena *memory, const char *weights_path, const char **path)
{
    const char *ending = strrchr(weights_path, '.');
    size_t kept = ending && strcmp(ending, ".safetensors") == 0 ? (size_t)(ending - weights_path)
                                                                : strlen(weights_path);
    return arena_print(memory, path, "%.*s.vocabularies.safetensors", (int)kept, weights_path);
}
