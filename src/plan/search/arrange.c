/* Chooses the fastest plan among the tables' candidates. If none fits in memory, packs the
 * tables. */
#include "plan/search/arrange.h"

#include "plan/search/greedy.h"
#include "plan/search/pack.h"
#include "plan/search/reasons.h"
#include "plan/search/search.h"

static sb_status place_as_laid_out(arena *memory, const layout *l, table_plan *placements)
{
    for (int64_t t = 0; t < l->request->tables.count; t++) {
        SB_TRY(layout_shards(memory, l, t, &placements[t]));
        SB_TRY(reason_for(memory, l, t, &placements[t].why));
    }
    return SB_OK;
}

sb_status arrange_tables(arena *memory, const plan_request *request, effort taken,
                         table_plan **placements)
{
    *placements = NULL;
    SB_TRY(RESERVE(memory, *placements, request->tables.count));
    if (taken == EFFORT_PACK) {
        return pack_tables(memory, request, *placements);
    }
    SCOPED_ARENA(scratch);
    candidate_list *candidates = NULL;
    layout l = {0};
    bool has_found = false;
    SB_TRY(candidates_create(&scratch, request, false, &candidates));
    SB_TRY(greedy_start(&scratch, request, candidates, &l, &has_found));
    if (!has_found) {
        return pack_tables(memory, request, *placements);
    }
    if (taken == EFFORT_SEARCH) {
        SB_TRY(search_improve(&l));
    }
    return place_as_laid_out(memory, &l, *placements);
}
