/* Improves a layout, so that its slowest rank is as fast as possible. */
#ifndef SB_PLAN_SEARCH_SEARCH_H
#define SB_PLAN_SEARCH_SEARCH_H

#include "plan/search/layout.h"

/* Improves a full layout, by a number of moves that depends on the request alone. */
sb_status search_improve(layout *l);

#endif
