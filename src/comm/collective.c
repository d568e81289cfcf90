/* Each is one non-blocking MPI call. */
#include "comm/collective.h"

sb_status comm_sum_begin(sb_context *context, activity what, const float *terms, float *sums,
                         int64_t count, transfer *t)
{
    SB_TRY(transfer_open(context, what, t));
    int result =
        MPI_Iallreduce(terms, sums, (int)count, MPI_FLOAT, MPI_SUM, context->comm, &t->request);
    return transfer_begun(t, result, context->size > 1 ? count * (int64_t)sizeof *terms : 0);
}

static sb_status reduce(sb_context *context, comm_operation operation, MPI_Datatype type,
                        void *values, int count)
{
    const MPI_Op operations[] = {[COMM_SUM] = MPI_SUM, [COMM_MIN] = MPI_MIN, [COMM_MAX] = MPI_MAX};
    transfer t;
    SB_TRY(transfer_open(context, DOING_WAIT, &t));
    int result = MPI_Iallreduce(MPI_IN_PLACE, values, count, type, operations[operation],
                                context->comm, &t.request);
    SB_TRY(transfer_begun(&t, result, 0));
    return transfer_end(&t);
}

sb_status comm_reduce_ints(sb_context *context, comm_operation operation, int64_t *values,
                           int count)
{
    return reduce(context, operation, MPI_INT64_T, values, count);
}

sb_status comm_reduce_doubles(sb_context *context, comm_operation operation, double *values,
                              int count)
{
    return reduce(context, operation, MPI_DOUBLE, values, count);
}

sb_status comm_sum_hashes(sb_context *context, uint64_t *sum)
{
    return reduce(context, COMM_SUM, MPI_UINT64_T, sum, 1);
}

sb_status comm_barrier_begin(sb_context *context, transfer *t)
{
    SB_TRY(transfer_open(context, DOING_WAIT, t));
    return transfer_begun(t, MPI_Ibarrier(context->comm, &t->request), 0);
}

sb_status comm_barrier(sb_context *context)
{
    transfer t;
    SB_TRY(comm_barrier_begin(context, &t));
    return transfer_end(&t);
}

sb_status comm_broadcast(sb_context *context, int root, void *data, int bytes)
{
    transfer t;
    SB_TRY(transfer_open(context, DOING_WAIT, &t));
    SB_TRY(
        transfer_begun(&t, MPI_Ibcast(data, bytes, MPI_BYTE, root, context->comm, &t.request), 0));
    return transfer_end(&t);
}

sb_status comm_gather_all(sb_context *context, const void *own, void *all, int bytes)
{
    transfer t;
    SB_TRY(transfer_open(context, DOING_WAIT, &t));
    int result =
        MPI_Iallgather(own, bytes, MPI_BYTE, all, bytes, MPI_BYTE, context->comm, &t.request);
    SB_TRY(transfer_begun(&t, result, 0));
    return transfer_end(&t);
}
