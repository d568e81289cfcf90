/* The costs of a step that belong to no table. */
#ifndef SB_PLAN_COST_STEP_COST_H
#define SB_PLAN_COST_STEP_COST_H

#include "plan/cost/load.h"
#include "plan/cost/request.h"

/* What every rank pays wherever the tables are: the dense model, the data, and the messages. */
load cost_of_step(const plan_request *request, bool is_relayed);

/* The latency of the all-reduce for data-parallel tables, unless they join a model's, and of the
 * extra exchange for strips under rowwise_adagrad. A step pays each at most once. */
load cost_of_replica_sum(const plan_request *request);
load cost_of_square_exchange(const plan_request *request);

#endif
