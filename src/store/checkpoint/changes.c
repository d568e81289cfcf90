/* Scans a checkpoint for changed rows. It has the step that last changed each row, and every rank
 * reads a share of those. */
#include "store/checkpoint/changes.h"

#include "comm/agreement.h"
#include "comm/gather.h"
#include "store/table_arrays.h"

enum { ROWS_AT_ONCE = 1 << 20 };

static sb_status scan_share(arena *memory, const sb_context *context, const checkpoint *c,
                            const sb_table *table, int64_t since, size_list *rows)
{
    SCOPED_ARENA(scratch);
    tensor wanted;
    int32_t *steps = NULL;
    SB_TRY(model_table_array(&scratch, table, ARRAY_CHANGED, &wanted));
    const tensor *stored = shard_set_find(&c->shards, wanted.name);
    if (!stored) {
        return shard_set_lacks(&c->shards, wanted.name);
    }
    wanted.rows = stored->rows;
    range share = range_share(wanted.rows, context->rank, context->size);
    SB_TRY(RESERVE(&scratch, steps, min64(range_size(share), ROWS_AT_ONCE)));
    for (int64_t first = share.begin; first < share.end; first += ROWS_AT_ONCE) {
        tensor_slice chunk = slice_of_all(0, &wanted, steps);
        chunk.rows = (range){first, min64(first + ROWS_AT_ONCE, share.end)};
        SB_TRY(shard_set_read(&c->shards, &wanted, chunk));
        SB_TRY(RESERVE(memory, rows->items, rows->count + range_size(chunk.rows)));
        for (int64_t row = first; row < chunk.rows.end; row++) {
            rows->items[rows->count] = row;
            rows->count += steps[row - first] > since;
        }
    }
    return SB_OK;
}

static sb_status concatenate(arena *memory, const span *parts, int count, span *whole)
{
    char *bytes = NULL;
    int64_t length = 0;
    for (int i = 0; i < count; i++) {
        length += parts[i].length;
    }
    SB_TRY(RESERVE(memory, bytes, length));
    *whole = (span){bytes, length};
    for (int i = 0; i < count; i++) {
        memcpy(bytes, parts[i].data, (size_t)parts[i].length);
        bytes += parts[i].length;
    }
    return SB_OK;
}

sb_status changes_list_rows(sb_context *context, const checkpoint *c, int64_t table, int64_t since,
                            size_list *rows)
{
    SCOPED_ARENA(scratch);
    const int64_t row_bytes = sizeof *rows->items;
    size_list own = {0};
    span *shares = NULL;
    span all = {0};
    SB_TRY_ALL(context,
               scan_share(&scratch, context, c, &c->job->tables.items[table].table, since, &own));
    span found = {own.items ? (const char *)own.items : "", own.count * row_bytes};
    SB_TRY(comm_gather_bytes(&scratch, context, found, &shares));
    SB_TRY_ALL(context,
               context->rank == 0 ? concatenate(c->memory, shares, context->size, &all) : SB_OK);
    SB_TRY(comm_share_bytes(c->memory, context, 0, &all));
    *rows = (size_list){(int64_t *)all.data, all.length / row_bytes};
    return SB_OK;
}

static sb_status add_words(arena *memory, const dictionary *words, size_list rows, vocabulary *to)
{
    for (int64_t i = 0; i < rows.count; i++) {
        int64_t word = rows.items[i] - 1; /* row 0 is for unknown values, and has no word */
        if (word >= 0 && word < words->count) {
            SB_TRY(vocabulary_add(memory, to, dictionary_word(words, word)));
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
        SB_TRY(
            add_words(memory, &whole->vocabularies[t].words, rows[t], &changed->vocabularies[t]));
    }
    return SB_OK;
}
