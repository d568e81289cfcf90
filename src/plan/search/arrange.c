/* Chooses the fastest plan among the tables' candidates, and says why. If none fits in memory,
 * packs the tables. */
#include "plan/search/arrange.h"

#include "plan/search/placers.h"

static const char *const STYLE_NOTES[] = {
    [CUT_WHOLE] = "",
    [CUT_REPLICA] = "",
    [CUT_COLUMNS] = "; by columns, each bag's vector comes back once",
    [CUT_EQUAL_ROWS] = "",
    [CUT_EQUAL_WORK] = "; its ids crowd into some rows, so the ranges follow the work",
    [CUT_NESTED] = "; its ids crowd into some rows, so ranks take both busy and quiet ranges",
};

/* Words the reason for a placement, by comparing its cut with leaving the table whole. The layout
 * is full, and ordered by time. */
static sb_status reason_for(arena *memory, const layout *l, int64_t table, const char **why)
{
    const plan_request *request = l->request;
    const sb_table *described = &request->tables.tables[table];
    const candidate *c = l->selections[table].candidate;
    const char *note = STYLE_NOTES[c->cut.style];
    price whole = l->candidates[table].whole;
    double slowest_ns = layout_ns(l) - l->common.ns;
    double room = (double)cluster_least_memory(&request->cluster) - l->common.bytes;
    if (described->sharding != SB_SHARDING_AUTO) {
        return arena_print(memory, why, "as the job or --sharding asks%s",
                           c->cut.style == CUT_COLUMNS ? "" : note);
    }
    if (described->ranks || described->one_node) {
        return arena_print(memory, why, "the fastest way on the ranks that the job allows%s", note);
    }
    if (request->cluster.rank_count == 1) {
        return arena_print(memory, why, "there is one rank");
    }
    if (c->cut.style == CUT_REPLICA) {
        return arena_print(
            memory, why, "small and hot: summing its %s beats %s on one owner",
            text_of_bytes((double)replica_floats(described->rows, described->dim) * sizeof(float))
                .text,
            text_of_ns(whole.ns).text);
    }
    if (c->cut.style == CUT_WHOLE) {
        return arena_print(memory, why, "it fits in a rank's share of the work: %s of %s",
                           text_of_ns(whole.ns).text, text_of_ns(slowest_ns).text);
    }
    if (whole.bytes > room) {
        return arena_print(memory, why, "too large for one rank: %s, where one has room for %s%s",
                           text_of_bytes(whole.bytes).text, text_of_bytes(room).text, note);
    }
    return arena_print(memory, why, "%s: %s if whole, where a rank's share is %s%s",
                       whole.ns > slowest_ns ? "too busy for one rank" : "cut to level the ranks",
                       text_of_ns(whole.ns).text, text_of_ns(slowest_ns).text, note);
}

sb_status arrange_tables(arena *memory, const plan_request *request, effort taken,
                         table_plan **placements)
{
    *placements = NULL;
    SB_TRY(RESERVE(memory, *placements, request->tables.count));
    SCOPED_ARENA(scratch);
    candidate_list *candidates = NULL;
    layout l = {0};
    bool has_found = false;
    if (taken != EFFORT_PACK) {
        SB_TRY(candidates_create(&scratch, request, false, &candidates));
        SB_TRY(greedy_start(&scratch, request, candidates, &l, &has_found));
    }
    if (!has_found) {
        return pack_tables(memory, request, *placements);
    }
    if (taken == EFFORT_SEARCH) {
        SB_TRY(search_improve(&l));
    }
    for (int64_t t = 0; t < request->tables.count; t++) {
        SB_TRY(layout_shards(memory, &l, t, &(*placements)[t]));
        SB_TRY(reason_for(memory, &l, t, &(*placements)[t].why));
    }
    return SB_OK;
}
