/* Lays out the blocks of an exchange, and moves them with MPI_Ialltoallv. */
#include "dist/exchange.h"

#include "core/numbers.h"
#include "core/text.h"

/* Each block starts on a cache line, so that vectors of a line's length do not straddle two. */
enum { LINE_WORDS = 16, WORD_BYTES = 4 };

sb_status exchange_init(arena *memory, sb_context *context, exchange *x)
{
    *x = (exchange){.context = context};
    for (side s = HOME; s <= OWNER; s++) {
        SB_TRY(RESERVE(memory, x->sides[s].words, context->size));
        SB_TRY(RESERVE(memory, x->sides[s].taken, context->size));
        SB_TRY(RESERVE(memory, x->sides[s].counts, context->size));
        SB_TRY(RESERVE(memory, x->sides[s].offsets, context->size));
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

/* Returns the words of the side. The counts and offsets hold only if that fits an int. */
static int64_t lay_out_side(exchange *x, side s)
{
    exchange_side *blocks = &x->sides[s];
    int64_t end = 0;
    for (int peer = 0; peer < x->context->size; peer++) {
        bool is_self = peer == x->context->rank;
        blocks->offsets[peer] = (int)end;
        blocks->counts[peer] = is_self ? 0 : (int)blocks->words[peer];
        if (!is_self || s == HOME) {
            end += divide_up(blocks->words[peer], LINE_WORDS) * LINE_WORDS;
        }
    }
    return end;
}

sb_status exchange_reserve(arena *memory, exchange *x)
{
    /* The gap keeps the sides' addresses apart when one is empty: MPI forbids equal buffers. */
    x->sides[OWNER].start = lay_out_side(x, HOME) + LINE_WORDS;
    int64_t words = x->sides[OWNER].start + lay_out_side(x, OWNER);
    if (words > x->context->max_exchange_words) {
        return REFUSE(
            "rank %d would exchange %s at once, past the limit of %s; use a smaller batch "
            "or more ranks",
            x->context->rank, text_of_bytes((double)words * WORD_BYTES).text,
            text_of_bytes((double)x->context->max_exchange_words * WORD_BYTES).text);
    }
    exchange_rewind(x);
    return RESERVE(memory, x->buffer, words);
}

void *exchange_take(exchange *x, side s, int peer, int64_t words)
{
    const exchange_side *place = &x->sides[peer == x->context->rank ? HOME : s];
    int64_t *taken = &x->sides[s].taken[peer];
    float *next = x->buffer + place->start + place->offsets[peer] + *taken;
    *taken += words;
    return next;
}

sb_status exchange_begin(exchange *x, side from, const char *phase, transfer *t)
{
    const exchange_side *sent = &x->sides[from];
    const exchange_side *received = &x->sides[from == HOME ? OWNER : HOME];
    SB_TRY(transfer_open(x->context, phase, t));
    int result = MPI_Ialltoallv(x->buffer + sent->start, sent->counts, sent->offsets, MPI_UINT32_T,
                                x->buffer + received->start, received->counts, received->offsets,
                                MPI_UINT32_T, x->context->comm, &t->request);
    return dist_check(x->context, result, phase);
}

sb_status exchange_run(exchange *x, side from, const char *phase)
{
    transfer t;
    SB_TRY(exchange_begin(x, from, phase, &t));
    return transfer_end(&t);
}
