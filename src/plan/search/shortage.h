/* What to tell a user whose job does not fit. */
#ifndef SB_PLAN_SEARCH_SHORTAGE_H
#define SB_PLAN_SEARCH_SHORTAGE_H

#include "plan/cost/prediction.h"

/* Says how much memory is missing, what takes the most, and the fewest ranks that would do. */
sb_status refuse_shortage(const plan *p);

#endif
