/* A plan for people, for scripts, and for ranks to compare. */
#ifndef SB_PLAN_REPORT_REPORT_H
#define SB_PLAN_REPORT_REPORT_H

#include "plan/cost/prediction.h"

/* Where each table goes and why, and bars of each rank's memory and time. */
sb_status plan_explain(arena *memory, const plan *p, span *text);

/* The contents of plan.json. */
sb_status plan_to_json(arena *memory, const plan *p, span *text);

/* A short digest of each table's placement, by which ranks check that their plans agree. The caller
 * owns the reference. */
json_t *plan_outline(const plan *p);

#endif
