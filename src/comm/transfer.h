/* A transfer is a collective in flight. Every wait for one has the context's deadline.
 *
 *     IDLE --open, begun--> PENDING --a test finds it complete--> COMPLETE --end--> IDLE
 *
 * 1. Zero is IDLE. A transport that blocks takes a transfer straight to COMPLETE.
 * 2. The context lists a transfer from its beginning to its end, so it must not move or go out of
 *    scope between them, even if other work fails meanwhile.
 * 3. A transfer that has begun is ended exactly once.
 * 4. If the context breaks, its transfers are abandoned in whatever state they are. They may
 *    then go out of scope, and ending one fails at once. */
#ifndef SB_COMM_TRANSFER_H
#define SB_COMM_TRANSFER_H

#include "base/team.h"
#include "comm/context.h"

typedef enum transfer_state { TRANSFER_IDLE, TRANSFER_PENDING, TRANSFER_COMPLETE } transfer_state;

typedef struct transfer {
    sb_context *context;
    activity what; /* which its bytes and the wait for it are booked to */
    transfer_state state;
    uint64_t request; /* the transport's name for it */
    double start;
    struct transfer *older;
} transfer;

/* Local. Makes an arena for buffers that the transport works on directly. `memory` releases it,
 * unless the context is broken by then: MPI cannot cancel a collective, and would write into freed
 * memory whenever the program next called it. */
sb_status transfer_arena(arena *memory, sb_context *context, arena **lent);

/* Breaks the context with its transport's explanation, and returns that error. */
sb_status comm_transport_failed(sb_context *context, const char *phase);

/* Prepares `t` for a collective, unless the context is broken. */
sb_status transfer_open(sb_context *context, activity what, transfer *t);

/* Takes the result of the transport's call that began it, and the bytes that this rank sends. */
sb_status transfer_begun(transfer *t, sb_request_state result, int64_t bytes);

/* Whether it has begun and is not complete, as far as the last test showed. */
static inline bool transfer_is_pending(const transfer *t)
{
    return t->state == TRANSFER_PENDING && !context_is_broken(t->context);
}

/* Waits until the transfer is complete. */
sb_status transfer_end(transfer *t);

/* The same, but the meter is left at DOING_WAIT, for a caller who can tell afterwards from when on
 * the time was the transfer's own. */
sb_status transfer_end_waiting(transfer *t);

/* A team of threads whose first one moves the context's transfers on between its tasks. */
team comm_team(sb_context *context, int threads);

#endif
