/* How one table is cut: into strips of columns, and every strip into the same blocks of rows. */
#ifndef SB_PLAN_GRID_H
#define SB_PLAN_GRID_H

#include <shardbag/table.h>

#include "base/numbers.h"

/* The most rows of a shard, so that an id within a shard fits in 32 bits. */
#define MAX_SHARD_ROWS (INT64_C(1) << 32)

/* The rank of a data-parallel table's one shard. */
enum { EVERY_RANK = -1 };

typedef struct shard {
    int rank;
    range rows; /* never empty */
    range columns;
} shard;

typedef struct table_plan {
    sb_sharding sharding; /* never auto */
    shard *shards;        /* [strip_count, block_count], in the order of their columns and rows */
    int64_t strip_count;
    int64_t block_count;
    const char *why;
} table_plan;

static inline const shard *grid_shard(const table_plan *placement, int64_t strip, int64_t block)
{
    return placement->shards + strip * placement->block_count + block;
}

static inline const shard *grid_end(const table_plan *placement)
{
    return grid_shard(placement, placement->strip_count, 0);
}

/* The rank that pools a shard's bags for the samples of `home`. */
static inline int shard_owner(const shard *s, int home)
{
    return s->rank == EVERY_RANK ? home : s->rank;
}

/* The floats that a data-parallel table adds to the replicas' all-reduce: a gradient and a touched
 * mark for each row, padded to a cache line. */
static inline int64_t replica_floats(int64_t rows, int64_t dim)
{
    return whole_lines(rows * (dim + 1));
}

/* MPI counts that all-reduce in ints. */
enum { MAX_REPLICA_FLOATS = INT32_MAX };

#endif
