/* Each row of a checkpoint says which step changed it last. */
#include "store/changes.h"

#include "store/table_arrays.h"

enum { CHUNK_ROWS = 1 << 20 };

sb_status changes_list_rows(arena *memory, const checkpoint *c, int64_t table, int64_t since,
                            size_list *rows)
{
    SCOPED_ARENA(scratch);
    sb_table described = c->job->tables.items[table].table;
    tensor wanted;
    int32_t *steps = NULL;
    SB_TRY(
        table_array(&scratch, MODEL_TABLES, &described, SB_OPTIMIZER_SGD, ARRAY_CHANGED, &wanted));
    const tensor *stored = checkpoint_find(c, wanted.name);
    wanted.rows = stored ? stored->rows : 1;
    SB_TRY(RESERVE(&scratch, steps, min64(wanted.rows, CHUNK_ROWS)));
    for (int64_t first = 0; first < wanted.rows; first += CHUNK_ROWS) {
        piece chunk = piece_of_all(0, &wanted, steps);
        chunk.rows = (range){first, min64(first + CHUNK_ROWS, wanted.rows)};
        SB_TRY(checkpoint_read_piece(c, &wanted, chunk));
        SB_TRY(RESERVE(memory, rows->items, rows->count + range_size(chunk.rows)));
        for (int64_t row = first; row < chunk.rows.end; row++) {
            rows->items[rows->count] = row;
            rows->count += steps[row - first] > since;
        }
    }
    return SB_OK;
}

sb_status changes_list_words(arena *memory, const sb_job *job, const codebook *whole,
                             const size_list *rows, codebook *changed)
{
    *changed = *whole;
    changed->vocabularies = NULL;
    SB_TRY(RESERVE(memory, changed->vocabularies, job->tables.count));
    for (int64_t t = 0; t < job->tables.count; t++) {
        const dictionary *words = &whole->vocabularies[t].words;
        for (const int64_t *row = rows[t].items; row < rows[t].items + rows[t].count; row++) {
            SB_TRY(*row > 0 && *row <= words->count
                       ? vocabulary_add(memory, &changed->vocabularies[t],
                                        dictionary_word(words, *row - 1))
                       : SB_OK);
        }
    }
    return SB_OK;
}
