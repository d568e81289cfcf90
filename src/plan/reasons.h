/* Says why the search seated a table as it did. */
#ifndef SB_PLAN_REASONS_H
#define SB_PLAN_REASONS_H

#include "plan/board.h"

/* The board is full, and ordered by time. */
sb_status reason_for(arena *memory, const board *b, int64_t table, const char **why);

#endif
