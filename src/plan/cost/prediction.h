/* A plan cuts tables into shards, gives each to a rank, and predicts what each rank will bear. */
#ifndef SB_PLAN_COST_PREDICTION_H
#define SB_PLAN_COST_PREDICTION_H

#include "plan/cost/cost.h"

typedef struct plan {
    const plan_request *request;
    const table_plan *placements; /* one for each table */
    load *ranks;
} plan;

/* Sets the ranks' loads of a plan that has its request and placements. */
sb_status plan_predict(arena *memory, plan *p);

/* The bytes that the ranks lack, all together. */
double plan_missing_bytes(const plan *p);

const load *plan_slowest_rank(const plan *p);

#endif
