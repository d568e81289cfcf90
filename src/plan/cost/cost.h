/* The cost model: the time and memory that each part of a step takes on one rank. Every time is
 * linear in the profile's rates, which is what lets calibration fit them. */
#ifndef SB_PLAN_COST_COST_H
#define SB_PLAN_COST_COST_H

#include "plan/cost/request.h"

typedef enum time_part {
    TIME_HOME,
    TIME_OWNER,
    TIME_EXCHANGE,
    TIME_ALL_REDUCE,
    TIME_DENSE,
    TIME_PARTS
} time_part;

typedef enum memory_use { USE_TABLES, USE_BUFFERS, USE_MODEL, USE_DATA, MEMORY_USES } memory_use;

extern const char *const TIME_NAMES[TIME_PARTS];
extern const char *const USE_NAMES[MEMORY_USES];

typedef struct load {
    double ns[TIME_PARTS];
    double bytes[MEMORY_USES];
} load;

void load_add(load *sum, const load *added);
double load_ns(const load *l);
double load_bytes(const load *l);

/* What every rank pays whatever the plan: the dense model, the data, and the latencies. */
load cost_of_step(const plan_request *request);

/* The latency of the extra all-reduce for data-parallel tables, and of the extra exchange for
 * strips under rowwise_adagrad. A step pays each at most once. */
load cost_of_replica_sum(const plan_request *request);
load cost_of_square_exchange(const plan_request *request);

/* Adds what a table costs every rank to `common`, and what its shards cost their owners to `own`,
 * which is indexed by rank. */
void cost_of_table(const plan_request *request, int64_t table, const table_plan *placement,
                   load *common, load *own);

/* A shortcut for a table without skew in `block_count` equal blocks of rows. Sets `common`, and
 * sets `own` to the load of one block. */
void cost_of_even_blocks(const plan_request *request, int64_t table, int64_t block_count,
                         load *common, load *own);

/* The owner's load of one block of rows, with all their columns. */
load cost_of_block(const plan_request *request, int64_t table, range rows);

#endif
