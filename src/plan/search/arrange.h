/* Decides every table's shards. */
#ifndef SB_PLAN_SEARCH_ARRANGE_H
#define SB_PLAN_SEARCH_ARRANGE_H

#include "plan/cost/request.h"

/* How hard to look. Tables that fit with one effort fit with the next. EFFORT_SEARCH finds faster
 * plans than EFFORT_GREEDY, but makes nothing more fit. */
typedef enum effort { EFFORT_PACK, EFFORT_GREEDY, EFFORT_SEARCH } effort;

/* Gives a placement for each table, with its reason. If the tables do not fit, it is one that
 * overfills the ranks about evenly. */
sb_status arrange_tables(arena *memory, const plan_request *request, effort taken,
                         table_plan **placements);

#endif
