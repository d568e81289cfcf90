/* Sums up the ranks' meters as the phases of a step that users see. */
#ifndef SB_STEP_BREAKDOWN_H
#define SB_STEP_BREAKDOWN_H

#include <shardbag/breakdown.h>

#include "embed/collection.h"

/* Collective. `spent` is what this rank spent on `step_count` steps of these tables. */
sb_status breakdown_of(const sb_collection *tables, const meter_totals *spent, int64_t step_count,
                       sb_breakdown *b);

#endif
