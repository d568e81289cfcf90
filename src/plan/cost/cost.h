/* The cost model: the time and memory that each part of a step takes on one rank. Every time is
 * linear in the profile's rates, which is what lets calibration fit them. */
#ifndef SB_PLAN_COST_COST_H
#define SB_PLAN_COST_COST_H

#include "plan/cost/step_cost.h"

/* Adds what a table costs every rank to `common`, and what its shards cost their owners to `own`,
 * which is indexed by rank. The exchanges go in one level, here and below. */
void cost_of_table(const plan_request *request, int64_t table, const table_plan *placement,
                   load *common, load *own);

/* Like cost_of_table, but in two levels. `node_shares` is scratch: a zero for each node. */
void cost_of_relayed_table(const plan_request *request, int64_t table, const table_plan *placement,
                           double *node_shares, load *common, load *own);

/* A shortcut for a table without skew in `block_count` equal blocks of rows. Sets `common`, and
 * sets `own` to the load of one block. */
void cost_of_even_blocks(const plan_request *request, int64_t table, int64_t block_count,
                         load *common, load *own);

/* The owner's load of one block of rows, with all their columns. */
load cost_of_block(const plan_request *request, int64_t table, range rows);

#endif
