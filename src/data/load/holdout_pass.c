/* Deals the stretches of the training files out to the ranks, and unites what they have found. */
#include "data/load/holdout_pass.h"

#include "comm/agreement.h"

enum { BLOCKS_AT_ONCE = 1 << 20 };

static sb_status list_stretches(arena *memory, entry_list files, row_stretch **all, int64_t *count)
{
    int64_t row = 0;
    for (int64_t i = 0; i < files.count; i++) {
        for (int64_t end = row + files.items[i].parse_stats.rows; row < end;) {
            range rows = {row, min64(row + STRETCH_ROWS, end)};
            SB_TRY(RESERVE(memory, *all, *count + 1));
            (*all)[(*count)++] = (row_stretch){rows, i};
            row = rows.end;
        }
    }
    return SB_OK;
}

/* The ranks take a stretch each and then synchronise, so that a large input trips no timeout. */
sb_status holdout_pass(const holdout_request *request, stretch_visitor *visit, void *user)
{
    SCOPED_ARENA(scratch);
    sb_context *context = request->context;
    row_stretch *stretches = NULL;
    int64_t count = 0;
    SB_TRY_ALL(context, list_stretches(&scratch, request->files, &stretches, &count));
    for (int64_t first = 0; first < count; first += context->size) {
        int64_t own = first + context->rank;
        SB_TRY_ALL(context, own < count ? visit(user, stretches[own]) : SB_OK);
    }
    return SB_OK;
}

/* The ranks have set disjoint bits, so their sum is their union. */
sb_status holdout_unite(sb_context *context, holdout *h)
{
    const int64_t block_words = sizeof *h->blocks / sizeof(int64_t);
    for (int64_t first = 0; first < h->block_count; first += BLOCKS_AT_ONCE) {
        int64_t count = min64(h->block_count - first, BLOCKS_AT_ONCE);
        SB_TRY(comm_reduce_ints(context, COMM_SUM, (int64_t *)&h->blocks[first],
                                (int)(count * block_words)));
    }
    holdout_finish(h);
    return SB_OK;
}
