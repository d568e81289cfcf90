/* Sorts the scores over the ranks. Each counts the pairs within its range, and the pairs across
 * ranges follow from those counts. */
#include "eval/ranking.h"

#include "comm/agreement.h"
#include "eval/sample_sort.h"

pair_count ranking_take_ties(const ranking *r, int64_t *position)
{
    pair_count tied = {0};
    float score = r->own[*position].score;
    while (*position < r->count && r->own[*position].score == score) {
        pairs_add_tied(&tied, r->own[(*position)++]);
    }
    return tied;
}

sb_status ranking_make(arena *memory, sb_context *context, scored *own, int64_t count, ranking *r)
{
    item_list sorted;
    pair_count within = {0};
    pair_count *ranges = NULL;
    SB_TRY_ALL(context, RESERVE(memory, ranges, context->size));
    SB_TRY(sample_sort(memory, context, (sort_order){sizeof *own, scored_compare},
                       (item_list){own, count}, &sorted));
    *r = (ranking){.own = sorted.items, .count = sorted.count};
    for (int64_t position = 0; position < r->count;) {
        pairs_append(&within, ranking_take_ties(r, &position));
    }
    SB_TRY(comm_gather_all(context, &within, ranges, sizeof within));
    for (int rank = 0; rank < context->size; rank++) {
        r->weight_before += rank < context->rank ? ranges[rank].weight : 0;
        pairs_append(&r->all, ranges[rank]);
    }
    return SB_OK;
}
