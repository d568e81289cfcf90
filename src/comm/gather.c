/* Gathers and broadcasts of any length. A gather is an exchange whose only owner is rank 0. */
#include "comm/gather.h"

#include "comm/agreement.h"
#include "comm/exchange.h"

static int64_t words_of(int64_t bytes)
{
    return divide_up(bytes, sizeof(uint32_t));
}

static sb_status lay_out(arena *memory, sb_context *context, const int64_t *lengths, exchange *x)
{
    SB_TRY(exchange_init(memory, context, x));
    exchange_claim(x, HOME, 0, words_of(lengths[context->rank]));
    for (int rank = 0; context->rank == 0 && rank < context->size; rank++) {
        exchange_claim(x, OWNER, rank, words_of(lengths[rank]));
    }
    return exchange_reserve(memory, x);
}

sb_status comm_gather_bytes(arena *memory, sb_context *context, span own, span **all)
{
    int64_t *lengths = NULL;
    exchange x;
    SB_TRY_ALL(context, status_first(RESERVE(memory, lengths, context->size),
                                     RESERVE(memory, *all, context->size)));
    SB_TRY(comm_gather_all(context, &own.length, lengths, sizeof own.length));
    SB_TRY_ALL(context, lay_out(memory, context, lengths, &x));
    memcpy(exchange_take(&x, HOME, 0, words_of(own.length)), own.data, (size_t)own.length);
    SB_TRY(exchange_run(&x, HOME, context->meter.current));
    for (int rank = 0; context->rank == 0 && rank < context->size; rank++) {
        (*all)[rank] =
            (span){exchange_take(&x, OWNER, rank, words_of(lengths[rank])), lengths[rank]};
    }
    return SB_OK;
}

sb_status comm_share_bytes(arena *memory, sb_context *context, int root, span *bytes)
{
    SB_TRY(comm_broadcast(context, root, &bytes->length, sizeof bytes->length));
    char *data = context->rank == root ? (char *)bytes->data : NULL;
    SB_TRY_ALL(context, context->rank == root ? SB_OK : RESERVE(memory, data, bytes->length));
    bytes->data = data;
    return comm_broadcast(context, root, data, bytes->length);
}
