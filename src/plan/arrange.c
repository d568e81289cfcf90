/* Searches for speed. Where no choice of the menus fits, it packs for memory instead. */
#include "plan/arrange.h"

#include "plan/greedy.h"
#include "plan/pack.h"
#include "plan/reasons.h"
#include "plan/search.h"

sb_status arrange_tables(arena *memory, const plan_request *request, effort taken,
                         table_plan **placements)
{
    SCOPED_ARENA(scratch);
    menu *menus = NULL;
    board b = {0};
    bool has_found = false;
    *placements = NULL;
    SB_TRY(RESERVE(memory, *placements, request->tables.count));
    if (taken > EFFORT_PACK) {
        SB_TRY(menus_create(&scratch, request, false, &menus));
        SB_TRY(greedy_start(&scratch, request, menus, &b, &has_found));
    }
    if (!has_found) {
        return pack_tables(memory, request, *placements);
    }
    SB_TRY(taken > EFFORT_GREED ? search_improve(&b) : SB_OK);
    for (int64_t t = 0; t < request->tables.count; t++) {
        SB_TRY(board_place(memory, &b, t, &(*placements)[t]));
        SB_TRY(reason_for(memory, &b, t, &(*placements)[t].why));
    }
    return SB_OK;
}
