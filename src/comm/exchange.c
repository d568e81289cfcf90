/* Lays out the blocks of an exchange, and moves them with the transport's all-to-all-v. */
#include "comm/exchange.h"

#include <assert.h>

#include "base/bf16.h"
#include "base/text.h"
#include "job/optimizer.h"

sb_status exchange_init(arena *memory, sb_context *context, exchange *x)
{
    *x = (exchange){.context = context};
    for (side s = HOME; s <= OWNER; s++) {
        SB_TRY(RESERVE(memory, x->sides[s].words, context->size));
        SB_TRY(RESERVE(memory, x->sides[s].taken, context->size));
    }
    return SB_OK;
}

void exchange_reset(exchange *x)
{
    for (side s = HOME; s <= OWNER; s++) {
        memset(x->sides[s].words, 0, (size_t)x->context->size * sizeof(int64_t));
    }
}

void exchange_rewind(exchange *x)
{
    for (side s = HOME; s <= OWNER; s++) {
        memset(x->sides[s].taken, 0, (size_t)x->context->size * sizeof(int64_t));
    }
}

/* Sets a side's counts and offsets, and returns its size in words. They are valid only if that size
 * fits an int. Each block starts on a cache line, so that no 64-byte vector straddles two. */
static int64_t lay_out_side(exchange *x, side s)
{
    exchange_side *blocks = &x->sides[s];
    int64_t end = 0;
    for (int peer = 0; peer < x->context->size; peer++) {
        bool is_self = peer == x->context->rank;
        blocks->offsets[peer] = (int)end;
        blocks->counts[peer] = is_self ? 0 : (int)blocks->words[peer];
        if (!is_self || s == HOME) {
            end += whole_lines(blocks->words[peer]);
        }
    }
    return end;
}

static sb_status reserve_counts(arena *memory, exchange *x)
{
    if (!x->lent) {
        SB_TRY(transfer_arena(memory, x->context, &x->lent));
    }
    for (side s = HOME; s <= OWNER; s++) {
        SB_TRY(RESERVE(x->lent, x->sides[s].counts, x->context->size));
        SB_TRY(RESERVE(x->lent, x->sides[s].offsets, x->context->size));
    }
    return SB_OK;
}

sb_status exchange_reserve(arena *memory, exchange *x)
{
    SB_TRY(context_check_unbroken(x->context)); /* an abandoned transfer may still use the buffer */
    assert(x->transfer.state == TRANSFER_IDLE);
    assert(x->kept_words % LINE_FLOATS == 0);
    SB_TRY(reserve_counts(memory, x));

    /* The gap keeps the sides' addresses apart when one is empty: MPI forbids equal buffers. */
    x->sides[HOME].start = x->kept_words;
    x->sides[OWNER].start = x->kept_words + lay_out_side(x, HOME) + LINE_FLOATS;
    int64_t words = x->used_words = x->sides[OWNER].start + lay_out_side(x, OWNER);
    if (words > x->context->max_exchange_words) {
        return REFUSE(
            "rank %d would exchange %s at once, past the limit of %s; use a smaller batch "
            "or more ranks",
            x->context->rank, text_of_bytes((double)words * WORD_BYTES).text,
            text_of_bytes((double)x->context->max_exchange_words * WORD_BYTES).text);
    }
    exchange_rewind(x);
    if (x->wire == SB_BF16) {
        SB_TRY(RESERVE_AMPLY(x->lent, x->halves, words));
    }
    return RESERVE_AMPLY(x->lent, x->buffer, words);
}

void *exchange_take(exchange *x, side s, int peer, int64_t words)
{
    const exchange_side *place = &x->sides[peer == x->context->rank ? HOME : s];
    int64_t *taken = &x->sides[s].taken[peer];
    float *next = x->buffer + place->start + place->offsets[peer] + *taken;
    *taken += words;
    assert(*taken <= x->sides[s].words[peer]);
    return next;
}

/* One side's blocks, to be rounded to bf16 before they are sent, or widened once received. */
typedef struct conversion {
    const exchange *exchange;
    side at;
} conversion;

static int64_t words_to_convert(const void *subject, int64_t peer)
{
    const conversion *c = subject;
    return c->exchange->sides[c->at].counts[peer];
}

static void convert_share(const void *subject, task t)
{
    const conversion *c = subject;
    const exchange *x = c->exchange;
    range words = task_range(t, words_to_convert(c, t.item));
    int64_t first = x->sides[c->at].start + x->sides[c->at].offsets[t.item] + words.begin;
    if (c->at == x->from) {
        bf16_narrow_all(x->halves + first, x->buffer + first, range_size(words));
    } else {
        bf16_widen_all(x->buffer + first, x->halves + first, range_size(words));
    }
}

static void convert(const exchange *x, side at)
{
    if (x->wire == SB_BF16) {
        team_run(x->team, (task_list){convert_share, words_to_convert, &(conversion){x, at},
                                      x->context->size, true});
    }
}

static side opposite(side s)
{
    return s == HOME ? OWNER : HOME;
}

static sb_blocks blocks_on_the_wire(const exchange *x, side s)
{
    const exchange_side *blocks = &x->sides[s];
    void *data =
        x->wire == SB_BF16 ? (void *)(x->halves + blocks->start) : x->buffer + blocks->start;
    return (sb_blocks){data, blocks->counts, blocks->offsets};
}

sb_status exchange_begin(exchange *x, side from, activity what)
{
    const sb_transport *table = &x->context->transport;
    SB_TRY(context_check_unbroken(x->context));
    assert(x->buffer && x->transfer.state == TRANSFER_IDLE);
    sb_blocks sent = blocks_on_the_wire(x, from);
    sb_blocks received = blocks_on_the_wire(x, opposite(from));
    int element_bytes = (int)dtype_bytes(x->wire);
    int64_t words = 0;
    for (int peer = 0; peer < x->context->size; peer++) {
        words += sent.counts[peer];
    }
    meter_switch(&x->context->meter, what);
    x->from = from;
    convert(x, from);
    SB_TRY(transfer_open(x->context, what, &x->transfer));
    sb_request_state state =
        table->all_to_all_v(table->self, &sent, &received, element_bytes, &x->transfer.request);
    return transfer_begun(&x->transfer, state, words * element_bytes);
}

sb_status exchange_end(exchange *x, transfer *arrival)
{
    meter_switch(&x->context->meter, x->transfer.what);
    SB_TRY(arrival ? transfer_end_after(arrival, &x->transfer) : transfer_end(&x->transfer));
    convert(x, opposite(x->from));
    return SB_OK;
}

sb_status exchange_run(exchange *x, side from, activity what)
{
    SB_TRY(exchange_begin(x, from, what));
    return exchange_end(x, NULL);
}

enum { SIZE_WORDS = sizeof(int64_t) / WORD_BYTES };

sb_status exchange_init_sizes(arena *memory, sb_context *context, exchange *sizes)
{
    SB_TRY(exchange_init(memory, context, sizes));
    for (int peer = 0; peer < context->size; peer++) {
        exchange_claim(sizes, HOME, peer, SIZE_WORDS);
        exchange_claim(sizes, OWNER, peer, SIZE_WORDS);
    }
    return exchange_reserve(memory, sizes);
}

sb_status exchange_tell_sizes(exchange *x, exchange *sizes)
{
    exchange_rewind(sizes);
    for (int peer = 0; peer < x->context->size; peer++) {
        *(int64_t *)exchange_take(sizes, HOME, peer, SIZE_WORDS) = x->sides[HOME].words[peer];
    }
    SB_TRY(exchange_run(sizes, HOME, x->context->meter.current));
    for (int peer = 0; peer < x->context->size; peer++) {
        exchange_claim(x, OWNER, peer, *(int64_t *)exchange_take(sizes, OWNER, peer, SIZE_WORDS));
    }
    return SB_OK;
}
