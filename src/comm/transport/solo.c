/* The collectives of a single rank, each of which is a copy or nothing at all. */
#include "comm/transport/solo.h"

#include <string.h>

// NOLINTBEGIN(readability-non-const-parameter): the table fixes the signatures

static sb_request_state barrier(void *self, uint64_t *request)
{
    (void)self, (void)request;
    return SB_REQUEST_COMPLETE;
}

static sb_request_state broadcast(void *self, void *data, int bytes, int root, uint64_t *request)
{
    (void)self, (void)data, (void)bytes, (void)root, (void)request;
    return SB_REQUEST_COMPLETE;
}

static sb_request_state all_reduce(void *self, const void *sent, void *received, int count,
                                   sb_reduce_type type, sb_reduce_op op, uint64_t *request)
{
    (void)self, (void)op, (void)request;
    memcpy(received, sent, count * (type == SB_REDUCE_FLOAT ? sizeof(float) : sizeof(int64_t)));
    return SB_REQUEST_COMPLETE;
}

static sb_request_state all_gather(void *self, const void *sent, void *received, int bytes,
                                   uint64_t *request)
{
    (void)self, (void)request;
    memcpy(received, sent, bytes);
    return SB_REQUEST_COMPLETE;
}

/* A rank's count for itself is always zero. */
static sb_request_state all_to_all_v(void *self, const sb_blocks *sent, const sb_blocks *received,
                                     int element_bytes, uint64_t *request)
{
    (void)self, (void)sent, (void)received, (void)element_bytes, (void)request;
    return SB_REQUEST_COMPLETE;
}

// NOLINTEND(readability-non-const-parameter)

void solo_fill_in(sb_transport *table)
{
    table->barrier = barrier;
    table->broadcast = broadcast;
    table->all_reduce = all_reduce;
    table->all_gather = all_gather;
    table->all_to_all_v = all_to_all_v;
}
