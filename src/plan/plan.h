/* A plan cuts tables into shards and gives each to a rank. */
#ifndef SB_PLAN_PLAN_H
#define SB_PLAN_PLAN_H

#include "core/json.h"
#include "core/numbers.h"
#include "job/tables.h"

/* No shard is longer, so an id within a shard always travels as 32 bits. */
#define MAX_SHARD_ROWS (INT64_C(1) << 32)

typedef struct shard {
    int rank;
    range rows; /* never empty */
} shard;

typedef struct table_plan {
    sb_sharding sharding; /* never auto */
    shard *shards;        /* in the order of their rows, which they cover */
    int64_t shard_count;
} table_plan;

typedef struct rank_load {
    int64_t bytes; /* of weights and optimizer state */
    double cost;   /* estimated nanoseconds for each sample of the global batch */
} rank_load;

typedef struct plan {
    const table_set *tables;
    table_plan *placements; /* one for each table */
    rank_load *ranks;
    int rank_count;
} plan;

typedef struct plan_request {
    const table_set *tables;
    sb_optimizer_type optimizer;
    int rank_count;
    int64_t memory_per_rank;
} plan_request;

/* Local. The same request always gives the same plan. Refuses tables that do not fit. */
sb_status plan_create(arena *memory, const plan_request *request, plan *p);

/* The contents of plan.json, for steps of `batch_size` samples. The caller owns the reference. */
json_t *plan_to_json(const plan *p, int64_t batch_size);

/* A line for each table, which differs between any two plans that place it differently. It stays
 * short on thousands of ranks. The caller owns the reference. */
json_t *plan_outline(const plan *p);

#endif
