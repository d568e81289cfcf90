/* A plan cuts tables into shards, gives each to a rank, and predicts what each rank will bear. */
#ifndef SB_PLAN_PLAN_H
#define SB_PLAN_PLAN_H

#include "plan/cost/cost.h"

typedef struct plan {
    const plan_request *request;
    const table_plan *placements; /* one for each table */
    load *ranks;
} plan;

/* Local. The same request, which must outlive the plan, always gives the same one. If the job does
 * not fit, the error says how much is missing and how many ranks would do. */
sb_status plan_create(arena *memory, const plan_request *request, plan *p);

/* Sets the ranks' loads of a plan that has its request and placements. */
sb_status plan_predict(arena *memory, plan *p);

/* The bytes that the ranks lack, all together. */
double plan_missing_bytes(const plan *p);

const load *plan_slowest_rank(const plan *p);

#endif
