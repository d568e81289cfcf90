/* Writes and reads a codebook. A vocabulary's two tensors are its dictionary's own arrays. */
#include "store/vocabularies.h"

#include "base/stop.h"
#include "store/export/words_digest.h"
#include "store/scaling_tensors.h"

static sb_status name_tensors(arena *memory, const table_config *table, tensor *offsets,
                              tensor *bytes)
{
    *offsets = (tensor){NULL, TENSOR_I64, .dimensions = 1, .columns = 1};
    *bytes = (tensor){NULL, TENSOR_U8, .dimensions = 1, .columns = 1};
    SB_TRY(arena_print(memory, &offsets->name, "%s.offsets", table->table.name));
    return arena_print(memory, &bytes->name, "%s.bytes", table->table.name);
}

static sb_status list_table(arena *memory, const table_config *table, const dictionary *words,
                            slice_list *list)
{
    static const int64_t no_words[] = {0};
    const int64_t *starts = words->count ? words->starts : no_words;
    tensor offsets;
    tensor bytes;
    SB_TRY(name_tensors(memory, table, &offsets, &bytes));
    offsets.rows = words->count + 1;
    bytes.rows = starts[words->count];
    SB_TRY(slices_add_whole(memory, list, offsets, starts, false));
    return slices_add_whole(memory, list, bytes, words->bytes, false);
}

sb_status vocabularies_list(arena *memory, const sb_job *job, const codebook *book,
                            slice_list *list)
{
    for (int64_t t = 0; t < job->tables.count; t++) {
        if (job->tables.items[t].ids == IDS_VOCABULARY) {
            SB_TRY(list_table(memory, &job->tables.items[t], &book->vocabularies[t].words, list));
        }
    }
    return scaling_tensors_list(memory, job, book, list);
}

sb_status vocabularies_write(const sb_job *job, const codebook *book, const char *path)
{
    SCOPED_ARENA(scratch);
    slice_list list = {0};
    SB_TRY(vocabularies_list(&scratch, job, book, &list));
    return slices_write(&list, path);
}

sb_status vocabularies_checksum(const sb_job *job, const codebook *book, uint64_t *checksum)
{
    SCOPED_ARENA(scratch);
    *checksum = 0;
    for (int64_t t = 0; t < job->tables.count; t++) {
        if (job->tables.items[t].ids == IDS_VOCABULARY) {
            words_digest *digest = NULL;
            SB_TRY(words_digest_derive(&scratch, NULL, &digest));
            words_digest_add(digest, &book->vocabularies[t].words, 0);
            *checksum = checksum_after_words(*checksum, digest);
        }
    }
    *checksum = checksum_after_scaling(*checksum, job, book);
    return SB_OK;
}

static sb_status add_words(arena *memory, const int64_t *starts, int64_t count, span bytes,
                           vocabulary *v)
{
    if (count < 0 || starts[0] != 0 || starts[count] != bytes.length) {
        return REFUSE("its offsets must run from 0 to the number of its bytes");
    }
    for (int64_t i = 0; i < count; i++) {
        if (starts[i + 1] <= starts[i] || starts[i + 1] > bytes.length) {
            return REFUSE("its offsets must rise, but do not at position %" PRId64, i + 1);
        }
        SB_TRY(stop_check_turn(i));
        SB_TRY(
            vocabulary_add(memory, v, (span){bytes.data + starts[i], starts[i + 1] - starts[i]}));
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

sb_status vocabularies_take(arena *memory, const sb_job *job, const tensor_file *from,
                            codebook *book)
{
    SB_TRY(codebook_init(memory, job, book));
    book->is_open = false;
    for (int64_t t = 0; t < job->tables.count; t++) {
        const table_config *table = &job->tables.items[t];
        if (table->ids == IDS_VOCABULARY) {
            SB_TRY(read_table(memory, from, table, &book->vocabularies[t]));
        }
    }
    return scaling_tensors_read(memory, job, from, book);
}

sb_status vocabularies_read(arena *memory, const sb_job *job, const char *path, codebook *book)
{
    SCOPED_ARENA(scratch);
    tensor_file from;
    SB_TRY(tensor_file_open(&scratch, path, &from));
    return vocabularies_take(memory, job, &from, book);
}
