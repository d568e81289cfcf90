/* A plan: every table's shards with their ranks, and the load that it predicts for each rank. */
#ifndef SB_PLAN_COST_PREDICTION_H
#define SB_PLAN_COST_PREDICTION_H

#include "plan/cost/cost.h"

typedef struct plan {
    const plan_request *request;
    const table_plan *placements; /* one for each table */
    bool is_relayed;              /* ids, vectors and gradients travel in two levels */
    load *ranks;
} plan;

/* Computes p->ranks from the plan's request, placements and levels. */
sb_status plan_predict(arena *memory, plan *p);

/* The memory that the ranks lack, in total. */
double plan_missing_bytes(const plan *p);

const load *plan_slowest_rank(const plan *p);

#endif
