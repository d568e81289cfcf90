/* Places tables for memory alone, when no choice among their candidates fits. */
#ifndef SB_PLAN_SEARCH_PACK_H
#define SB_PLAN_SEARCH_PACK_H

#include "plan/cost/request.h"

/* Fills in a placement for each table. They may overfill the ranks. */
sb_status pack_tables(arena *memory, const plan_request *request, table_plan *placements);

#endif
