/* Requests for the planner, on made-up clusters. */
#ifndef SB_TESTS_PLANNING_H
#define SB_TESTS_PLANNING_H

#include "plan/plan.h"
#include "support/harness.h"

#define AMPLE_BYTES (INT64_C(1) << 50)

typedef struct setting {
    int ranks;
    int nodes;          /* default 1 */
    int64_t memory;     /* for each rank; default AMPLE_BYTES */
    int64_t batch_size; /* default 1024 */
    sb_optimizer_type optimizer;
    const char *plan;
} setting;

/* Tables without a name are t0, t1 and so on, and those without a dim have 16. */
sb_status try_request(sb_table *tables, int64_t count, setting s, plan_request *request);
plan_request *new_request(sb_table *tables, int64_t count, setting s);

plan new_plan(const plan_request *request);

#endif
