/* Non-blocking collectives, waited for with a deadline. */
#include "dist/collective.h"

#include <sched.h>

#include "core/clock.h"

/* After spinning this long, a rank lets others have its core: they may be whom it waits for. */
static const double SPIN_SECONDS = 20e-6;

sb_status dist_check(sb_context *context, int result, const char *phase)
{
    if (result == MPI_SUCCESS) {
        return SB_OK;
    }
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    MPI_Error_string(result, reason, &length);
    context->is_broken = true;
    return status_new(SB_ERROR_COMMUNICATION, "rank %d: MPI failed in %s: %s", context->rank, phase,
                      reason);
}

sb_status transfer_open(sb_context *context, const char *phase, transfer *t)
{
    *t = (transfer){context, phase, MPI_REQUEST_NULL};
    if (context->is_broken) {
        return status_new(SB_ERROR_COMMUNICATION, "rank %d: an earlier exchange failed",
                          context->rank);
    }
    return SB_OK;
}

sb_status transfer_end(transfer *t)
{
    sb_context *context = t->context;
    double start = clock_seconds();
    for (;;) {
        int is_done = 0;
        SB_TRY(dist_check(context, MPI_Test(&t->request, &is_done, MPI_STATUS_IGNORE), t->phase));
        if (is_done) {
            return SB_OK;
        }
        double waited = clock_seconds() - start;
        if (waited > context->timeout_s) {
            context->is_broken = true;
            return status_new(SB_ERROR_COMMUNICATION,
                              "rank %d waited %g s for other ranks in %s; one has stalled, or the "
                              "timeout is too short",
                              context->rank, context->timeout_s, t->phase);
        }
        if (waited > SPIN_SECONDS) {
            sched_yield();
        }
    }
}

typedef struct reduction {
    const char *phase;
    dist_operation operation;
    MPI_Datatype type;
    const void *terms; /* or MPI_IN_PLACE */
    void *values;
    int count;
} reduction;

static sb_status reduce_begin(sb_context *context, reduction r, transfer *t)
{
    const MPI_Op operations[] = {[DIST_SUM] = MPI_SUM, [DIST_MIN] = MPI_MIN, [DIST_MAX] = MPI_MAX};
    SB_TRY(transfer_open(context, r.phase, t));
    int result = MPI_Iallreduce(r.terms, r.values, r.count, r.type, operations[r.operation],
                                context->comm, &t->request);
    return dist_check(context, result, r.phase);
}

static sb_status reduce(sb_context *context, reduction r)
{
    transfer t;
    SB_TRY(reduce_begin(context, r, &t));
    return transfer_end(&t);
}

sb_status dist_sum_begin(sb_context *context, const float *terms, float *sums, int64_t count,
                         transfer *t)
{
    reduction r = {"the sum of gradients", DIST_SUM, MPI_FLOAT, terms, .count = (int)count};
    r.values = sums;
    return reduce_begin(context, r, t);
}

sb_status dist_reduce_ints(sb_context *context, dist_operation operation, int64_t *values,
                           int count)
{
    return reduce(context,
                  (reduction){"a reduction", operation, MPI_INT64_T, MPI_IN_PLACE, values, count});
}

sb_status dist_reduce_doubles(sb_context *context, dist_operation operation, double *values,
                              int count)
{
    return reduce(context,
                  (reduction){"a reduction", operation, MPI_DOUBLE, MPI_IN_PLACE, values, count});
}

sb_status dist_barrier(sb_context *context)
{
    transfer t;
    SB_TRY(transfer_open(context, "a barrier", &t));
    SB_TRY(dist_check(context, MPI_Ibarrier(context->comm, &t.request), t.phase));
    return transfer_end(&t);
}

sb_status dist_broadcast(sb_context *context, int root, void *data, int bytes)
{
    transfer t;
    SB_TRY(transfer_open(context, "a broadcast", &t));
    SB_TRY(dist_check(context, MPI_Ibcast(data, bytes, MPI_BYTE, root, context->comm, &t.request),
                      t.phase));
    return transfer_end(&t);
}

sb_status dist_gather_all(sb_context *context, const void *own, void *all, int bytes)
{
    transfer t;
    SB_TRY(transfer_open(context, "a gather", &t));
    int result =
        MPI_Iallgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, context->comm, &t.request);
    SB_TRY(dist_check(context, result, t.phase));
    return transfer_end(&t);
}
