/* Reductions and broadcasts. */
#ifndef SB_DIST_COLLECTIVE_H
#define SB_DIST_COLLECTIVE_H

#include "dist/transfer.h"

typedef enum dist_operation { DIST_SUM, DIST_MIN, DIST_MAX } dist_operation;

/* Begins to sum `terms` over the ranks. `count` is at most INT_MAX. It is not in place because Open
 * MPI would then send the whole array up and down a tree, instead of each rank's part of it. */
sb_status dist_sum_begin(sb_context *context, activity what, const float *terms, float *sums,
                         int64_t count, transfer *t);

/* In place, with the result on all ranks. */
sb_status dist_reduce_ints(sb_context *context, dist_operation operation, int64_t *values,
                           int count);
sb_status dist_reduce_doubles(sb_context *context, dist_operation operation, double *values,
                              int count);

/* The same for a sum modulo 2^64. */
sb_status dist_sum_hashes(sb_context *context, uint64_t *sum);

sb_status dist_barrier_begin(sb_context *context, transfer *t);
sb_status dist_barrier(sb_context *context);

sb_status dist_broadcast(sb_context *context, int root, void *data, int bytes);

/* `all` gets `bytes` from each rank, in order. */
sb_status dist_gather_all(sb_context *context, const void *own, void *all, int bytes);

#endif
