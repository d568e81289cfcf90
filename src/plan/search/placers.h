/* The three ways to place tables, which arrange.c combines: greedy.c makes a layout, search.c
 * improves it, and pack.c takes over if no greedy layout fits. */
#ifndef SB_PLAN_SEARCH_PLACERS_H
#define SB_PLAN_SEARCH_PLACERS_H

#include "plan/search/layout.h"

/* Fills `l`, which starts as zero, with the best of a few greedy plans. If none of them fits in
 * memory, `*has_found` is false. */
sb_status greedy_start(arena *memory, const plan_request *request, const candidate_list *candidates,
                       layout *l, bool *has_found);

/* Speeds up a full layout's slowest rank, by a number of moves that depends on the request alone.
 */
sb_status search_improve(layout *l);

/* Fills in a placement for each table, for memory alone. They may overfill the ranks. */
sb_status pack_tables(arena *memory, const plan_request *request, table_plan *placements);

/* How far a table may fill the ranks. */
typedef struct allowance {
    double level;    /* the time of its own, in ns, that a rank may reach with no penalty */
    double headroom; /* bytes that a rank keeps free for later tables' buffers */
} allowance;

/* Adds the table by the best of the candidates in `tried`. Adds nothing if none fits. */
sb_status greedy_add(layout *l, int64_t table, range tried, allowance allowed);

/* Lists the tables from the costliest down, by time or by bytes. */
sb_status tables_by_cost(arena *memory, const plan_request *request,
                         const candidate_list *candidates, bool by_bytes, int64_t **order);

#endif
