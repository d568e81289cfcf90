/* Reductions and broadcasts. Every wait has the context's deadline. */
#ifndef SB_DIST_COLLECTIVE_H
#define SB_DIST_COLLECTIVE_H

#include "dist/context.h"

/* A collective that has begun. */
typedef struct transfer {
    sb_context *context;
    const char *phase; /* for messages */
    MPI_Request request;
} transfer;

typedef enum dist_operation { DIST_SUM, DIST_MIN, DIST_MAX } dist_operation;

/* Turns the result of an MPI call into a status. */
sb_status dist_check(sb_context *context, int result, const char *phase);

/* Prepares `t` for a collective, unless the context is broken. */
sb_status transfer_open(sb_context *context, const char *phase, transfer *t);

/* Drives MPI until the transfer is complete. */
sb_status transfer_end(transfer *t);

/* Begins to sum `terms` over the ranks. `count` is at most INT_MAX. It is not in place because Open
 * MPI would then send the whole array up and down a tree, instead of each rank's part of it. */
sb_status dist_sum_begin(sb_context *context, const float *terms, float *sums, int64_t count,
                         transfer *t);

/* In place, with the result on all ranks. */
sb_status dist_reduce_ints(sb_context *context, dist_operation operation, int64_t *values,
                           int count);
sb_status dist_reduce_doubles(sb_context *context, dist_operation operation, double *values,
                              int count);

sb_status dist_barrier(sb_context *context);

sb_status dist_broadcast(sb_context *context, int root, void *data, int bytes);

/* `all` gets `bytes` from each rank, in order. */
sb_status dist_gather_all(sb_context *context, const void *own, void *all, int bytes);

#endif
