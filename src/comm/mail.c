/* Packs messages into an outbox for each rank, and delivers them in one exchange, whose homes are
 * the senders. */
#include "comm/mail.h"

enum { LENGTH_BYTES = sizeof(int64_t) };

static int64_t bytes_in_outbox(int64_t length)
{
    return LENGTH_BYTES + divide_up(length, LENGTH_BYTES) * LENGTH_BYTES;
}

sb_status mail_init(arena *memory, sb_context *context, mail *m)
{
    *m = (mail){.memory = memory};
    SB_TRY(RESERVE(memory, m->outboxes, context->size));
    SB_TRY(exchange_init(memory, context, &m->letters));
    return exchange_init_sizes(memory, context, &m->sizes);
}

sb_status mail_post(mail *m, int rank, span heading, int64_t bytes, char **room)
{
    outbox *box = &m->outboxes[rank];
    int64_t length = heading.length + bytes;
    SB_TRY(RESERVE(m->memory, box->data, box->bytes + bytes_in_outbox(length)));
    char *start = box->data + box->bytes;
    memcpy(start, &length, LENGTH_BYTES);
    memcpy(start + LENGTH_BYTES, heading.data, (size_t)heading.length);
    *room = start + LENGTH_BYTES + heading.length;
    box->bytes += bytes_in_outbox(length);
    return SB_OK;
}

sb_status mail_post_slice(mail *m, int rank, tensor_slice slice, const tensor_slice *source)
{
    char *room = NULL;
    slice.data = NULL;
    SB_TRY(mail_post(m, rank, (span){(char *)&slice, sizeof slice},
                     source ? slice_bytes(&slice) : 0, &room));
    slice.data = room;
    if (source) {
        slice_copy_overlap(source, &slice);
    }
    return SB_OK;
}

tensor_slice letter_slice(letter message)
{
    tensor_slice slice = *(const tensor_slice *)message.data;
    slice.data = (char *)message.data + sizeof slice;
    return slice;
}

sb_status mail_copy_slice(void *to, letter message)
{
    tensor_slice slice = letter_slice(message);
    slice_copy_overlap(&slice, to);
    return SB_OK;
}

static sb_status empty_outboxes(mail *m)
{
    exchange *x = &m->letters;
    SB_TRY(exchange_reserve(m->memory, x));
    for (int rank = 0; rank < x->context->size; rank++) {
        outbox *box = &m->outboxes[rank];
        if (box->bytes > 0) {
            memcpy(exchange_take(x, HOME, rank, box->bytes / WORD_BYTES), box->data,
                   (size_t)box->bytes);
        }
        box->bytes = 0;
    }
    return SB_OK;
}

static sb_status read_all(exchange *x, mail_reader *reader, void *subject)
{
    for (int rank = 0; rank < x->context->size; rank++) {
        int64_t words = x->sides[OWNER].words[rank];
        const char *next = exchange_take(x, OWNER, rank, words);
        for (const char *end = next + words * WORD_BYTES; next < end;) {
            letter message = {rank, .data = next + LENGTH_BYTES};
            memcpy(&message.length, next, LENGTH_BYTES);
            SB_TRY(reader(subject, message));
            next += bytes_in_outbox(message.length);
        }
    }
    return SB_OK;
}

sb_status mail_deliver(mail *m, sb_status local, mail_reader *reader, void *subject)
{
    exchange *x = &m->letters;
    sb_context *context = x->context;
    SB_TRY_ALL(context, local);
    exchange_reset(x);
    for (int rank = 0; rank < context->size; rank++) {
        exchange_claim(x, HOME, rank, m->outboxes[rank].bytes / WORD_BYTES);
    }
    SB_TRY(exchange_tell_sizes(x, &m->sizes));
    SB_TRY_ALL(context, empty_outboxes(m));
    SB_TRY(exchange_run(x, HOME, context->meter.current));
    return sb_context_agree(context, read_all(x, reader, subject));
}
