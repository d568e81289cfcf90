/* Runs the transport's collectives as transfers. Those that wait for their result go through the
 * context's staging buffers, in as many rounds as their data needs. */
#include "comm/collective.h"

#include <string.h>

sb_status comm_sum_begin(sb_context *context, activity what, const float *terms, float *sums,
                         int64_t count, transfer *t)
{
    const sb_transport *table = &context->transport;
    SB_TRY(transfer_open(context, what, t));
    sb_request_state result = table->all_reduce(table->self, terms, sums, (int)count,
                                                SB_REDUCE_FLOAT, SB_REDUCE_SUM, &t->request);
    return transfer_begun(t, result, context->size > 1 ? count * (int64_t)sizeof *terms : 0);
}

sb_status comm_all_to_all_begin(sb_context *context, activity what, sb_blocks sent,
                                sb_blocks received, int element_bytes, transfer *t)
{
    const sb_transport *table = &context->transport;
    int64_t elements = 0;
    for (int rank = 0; rank < context->size; rank++) {
        elements += sent.counts[rank];
    }
    SB_TRY(transfer_open(context, what, t));
    sb_request_state result =
        table->all_to_all_v(table->self, &sent, &received, element_bytes, &t->request);
    return transfer_begun(t, result, elements * element_bytes);
}

static sb_status complete(transfer *t, sb_request_state result)
{
    SB_TRY(transfer_begun(t, result, 0));
    return transfer_end(t);
}

sb_status comm_barrier(sb_context *context)
{
    const sb_transport *table = &context->transport;
    transfer t;
    SB_TRY(transfer_open(context, DOING_WAIT, &t));
    return complete(&t, table->barrier(table->self, &t.request));
}

sb_status comm_reduce(sb_context *context, comm_operation operation, sb_reduce_type type,
                      void *values, int64_t count)
{
    int value_bytes = type == SB_REDUCE_FLOAT ? sizeof(float) : sizeof(int64_t);
    const sb_transport *table = &context->transport;
    staging *s = context->staging;
    int64_t bytes = count * value_bytes;
    for (int64_t done = 0; done < bytes; done += STAGING_BYTES) {
        int length = (int)min64(bytes - done, STAGING_BYTES);
        transfer t;
        SB_TRY(transfer_open(context, DOING_WAIT, &t));
        memcpy(s->sent, (char *)values + done, length);
        SB_TRY(
            complete(&t, table->all_reduce(table->self, s->sent, s->received, length / value_bytes,
                                           type, (sb_reduce_op)operation, &t.request)));
        memcpy((char *)values + done, s->received, length);
    }
    return SB_OK;
}

sb_status comm_reduce_ints(sb_context *context, comm_operation operation, int64_t *values,
                           int count)
{
    return comm_reduce(context, operation, SB_REDUCE_INT64, values, count);
}

sb_status comm_reduce_doubles(sb_context *context, comm_operation operation, double *values,
                              int count)
{
    return comm_reduce(context, operation, SB_REDUCE_DOUBLE, values, count);
}

sb_status comm_sum_hashes(sb_context *context, uint64_t *sum)
{
    return comm_reduce(context, COMM_SUM, SB_REDUCE_INT64, sum, 1);
}

sb_status comm_broadcast(sb_context *context, int root, void *data, int64_t bytes)
{
    const sb_transport *table = &context->transport;
    char *staged = context->staging->sent;
    for (int64_t done = 0; done < bytes; done += STAGING_BYTES) {
        int length = (int)min64(bytes - done, STAGING_BYTES);
        transfer t;
        SB_TRY(transfer_open(context, DOING_WAIT, &t));
        if (context->rank == root) {
            memcpy(staged, (char *)data + done, length);
        }
        SB_TRY(complete(&t, table->broadcast(table->self, staged, length, root, &t.request)));
        if (context->rank != root) {
            memcpy((char *)data + done, staged, length);
        }
    }
    return SB_OK;
}

sb_status comm_gather_all(sb_context *context, const void *own, void *all, int bytes)
{
    const sb_transport *table = &context->transport;
    staging *s = context->staging;
    int room = STAGING_BYTES / context->size;
    for (int64_t done = 0; done < bytes; done += room) {
        int length = (int)min64(bytes - done, room);
        transfer t;
        SB_TRY(transfer_open(context, DOING_WAIT, &t));
        memcpy(s->sent, (const char *)own + done, length);
        SB_TRY(
            complete(&t, table->all_gather(table->self, s->sent, s->received, length, &t.request)));
        for (int64_t rank = 0; rank < context->size; rank++) {
            memcpy((char *)all + rank * bytes + done, s->received + rank * length, length);
        }
    }
    return SB_OK;
}
