/* Agreement and reductions. Every wait has the context's deadline. */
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

/* Does local work, and then goes on only if it succeeded on every rank. */
#define SB_TRY_ALL(context, call) SB_TRY(sb_context_agree(context, call))

/* Turns the result of an MPI call into a status. */
sb_status dist_check(sb_context *context, int result, const char *phase);

/* Prepares `t` for a collective, unless the context is broken. */
sb_status transfer_open(sb_context *context, const char *phase, transfer *t);

/* Drives MPI until the transfer is complete. */
sb_status transfer_end(transfer *t);

/* Begins to sum `values` over the ranks, in place. `count` is at most INT_MAX. */
sb_status dist_sum_begin(sb_context *context, float *values, int64_t count, transfer *t);

/* In place, with the result on all ranks. */
sb_status dist_reduce_ints(sb_context *context, dist_operation operation, int64_t *values,
                           int count);
sb_status dist_reduce_doubles(sb_context *context, dist_operation operation, double *values,
                              int count);

sb_status dist_barrier(sb_context *context);

/* Fails on all ranks unless all pass the same bytes, which have no padding. `what` completes "the
 * ranks have different". */
sb_status dist_require_same(sb_context *context, const void *data, size_t bytes, const char *what);

#endif
