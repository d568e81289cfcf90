/* Collectives in flight. Every wait has the context's deadline. */
#ifndef SB_COMM_TRANSFER_H
#define SB_COMM_TRANSFER_H

#include "base/team.h"
#include "comm/context.h"

/* A collective that has begun. The context lists it, so it must not move until it has ended. */
typedef struct transfer {
    sb_context *context;
    activity what; /* which its bytes and the wait for it are booked to */
    MPI_Request request;
    int result; /* of the latest call on it */
    double start;
    struct transfer *older;
} transfer;

/* Turns the result of an MPI call into a status. */
sb_status comm_check(sb_context *context, int result, const char *phase);

/* Prepares `t` for a collective, unless the context is broken. */
sb_status transfer_open(sb_context *context, activity what, transfer *t);

/* Takes the result of the MPI call that began it, and the bytes that this rank sends. */
sb_status transfer_begun(transfer *t, int result, int64_t bytes);

/* Whether it has neither completed nor failed, as far as the last test showed. */
bool transfer_is_pending(const transfer *t);

/* Drives MPI until the transfer is complete. */
sb_status transfer_end(transfer *t);

/* The same for `t` and for a barrier that was begun just before it, which tells the wait for slower
 * ranks from the transfer's own time. */
sb_status transfer_end_after(transfer *arrival, transfer *t);

/* Threads whose first one moves the context's transfers on between its tasks. */
team comm_team(sb_context *context, int threads);

#endif
