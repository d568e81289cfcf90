/* Says why the search placed a table as it did. */
#ifndef SB_PLAN_SEARCH_REASONS_H
#define SB_PLAN_SEARCH_REASONS_H

#include "plan/search/layout.h"

/* The layout is full, and ordered by time. */
sb_status reason_for(arena *memory, const layout *l, int64_t table, const char **why);

#endif
