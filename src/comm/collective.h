/* The transport's collectives, as transfers. Those without "begin" wait for their result. */
#ifndef SB_COMM_COLLECTIVE_H
#define SB_COMM_COLLECTIVE_H

#include "comm/transfer.h"

typedef enum comm_operation {
    COMM_SUM = SB_REDUCE_SUM,
    COMM_MIN = SB_REDUCE_MIN,
    COMM_MAX = SB_REDUCE_MAX
} comm_operation;

/* Begins to sum `terms` over the ranks. `count` is at most INT_MAX. The transport works on both
 * arrays directly, so they belong in a transfer_arena. The sum is not in place because Open MPI
 * would then send the whole array up and down a tree, instead of each rank's share of it. */
sb_status comm_sum_begin(sb_context *context, activity what, const float *terms, float *sums,
                         int64_t count, transfer *t);

/* Begins an all-to-all-v. The blocks, their counts and their offsets belong in a transfer_arena. */
sb_status comm_all_to_all_begin(sb_context *context, activity what, sb_blocks sent,
                                sb_blocks received, int element_bytes, transfer *t);

/* In place, with the result on all ranks. */
sb_status comm_reduce(sb_context *context, comm_operation operation, sb_reduce_type type,
                      void *values, int64_t count);
sb_status comm_reduce_ints(sb_context *context, comm_operation operation, int64_t *values,
                           int count);
sb_status comm_reduce_doubles(sb_context *context, comm_operation operation, double *values,
                              int count);

/* Sums in place, modulo 2^64. */
sb_status comm_sum_hashes(sb_context *context, uint64_t *sum);

sb_status comm_barrier(sb_context *context);

sb_status comm_broadcast(sb_context *context, int root, void *data, int64_t bytes);

/* `all` gets `bytes` from each rank, in order. */
sb_status comm_gather_all(sb_context *context, const void *own, void *all, int bytes);

#endif
