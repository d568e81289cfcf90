/* Lays out the blocks of an exchange, and moves them with the transport's all-to-all-v. */
#include "comm/exchange.h"

#include <assert.h>
#include <math.h>

#include "base/bf16.h"
#include "base/text.h"
#include "comm/collective.h"
#include "job/optimizer.h"

static bool is_peer(const sb_context *context, reach among, side s, int other)
{
    const node_map *nodes = &context->nodes;
    int home = s == HOME ? context->rank : other;
    int owner = s == HOME ? other : context->rank;
    if (among == BETWEEN_NODES) {
        return node_relay(nodes, nodes->node_of[owner], home) == owner;
    }
    return among == ALL_RANKS || nodes->node_of[home] == nodes->node_of[owner];
}

sb_status exchange_init_among(arena *memory, sb_context *context, reach among, exchange *x)
{
    *x = (exchange){.context = context};
    for (side s = HOME; s <= OWNER; s++) {
        exchange_side *blocks = &x->sides[s];
        SB_TRY(RESERVE(memory, blocks->peers, context->size));
        SB_TRY(RESERVE(memory, blocks->words, context->size));
        SB_TRY(RESERVE(memory, blocks->taken, context->size));
        for (int rank = 0; rank < context->size; rank++) {
            blocks->peers[blocks->peer_count] = rank;
            blocks->peer_count += is_peer(context, among, s, rank);
        }
    }
    return SB_OK;
}

void exchange_reset(exchange *x)
{
    for (side s = HOME; s <= OWNER; s++) {
        memset(x->sides[s].words, 0, (size_t)x->context->size * sizeof(int64_t));
    }
}

int64_t exchange_side_words(const exchange *x, side s)
{
    int64_t words = 0;
    for (int i = 0; i < x->sides[s].peer_count; i++) {
        words += x->sides[s].words[x->sides[s].peers[i]];
    }
    return words;
}

void exchange_rewind(exchange *x)
{
    for (side s = HOME; s <= OWNER; s++) {
        memset(x->sides[s].taken, 0, (size_t)x->context->size * sizeof(int64_t));
    }
}

/* What a ballot takes on the wire. It is never rounded, and lies in the line before its block. */
static int ballot_elements(const exchange *x)
{
    _Static_assert(sizeof(ballot) <= LINE_FLOATS * sizeof *x->halves, "a ballot must fit a line");
    return x->has_ballots ? (int)sizeof(ballot) / (int)dtype_bytes(x->wire) : 0;
}

static void set_count(exchange *x, side s, int peer, int64_t words)
{
    x->sides[s].counts[peer] = peer == x->context->rank ? 0 : (int)(ballot_elements(x) + words);
}

/* Sets a side's counts and offsets, and returns its size in words. They are valid only if that size
 * fits an int. Each block starts on a cache line, so that no 64-byte vector straddles two. */
static int64_t lay_out_side(exchange *x, side s)
{
    exchange_side *blocks = &x->sides[s];
    int64_t end = 0;
    for (int i = 0; i < blocks->peer_count; i++) {
        int peer = blocks->peers[i];
        end += whole_lines(ballot_elements(x));
        blocks->offsets[peer] = (int)(end - ballot_elements(x));
        set_count(x, s, peer, blocks->words[peer]);
        if (peer != x->context->rank || s == HOME) {
            end += whole_lines(blocks->words[peer]);
        }
    }
    return end;
}

static sb_status reserve_counts(arena *memory, exchange *x)
{
    SB_TRY(context_check_unbroken(x->context)); /* an abandoned transfer may still use the buffer */
    assert(x->transfer.state == TRANSFER_IDLE);
    if (!x->lent) {
        SB_TRY(transfer_arena(memory, x->context, &x->lent));
    }
    for (side s = HOME; s <= OWNER; s++) {
        SB_TRY(RESERVE(x->lent, x->sides[s].counts, x->context->size));
        SB_TRY(RESERVE(x->lent, x->sides[s].offsets, x->context->size));
    }
    return SB_OK;
}

sb_status exchange_make_room(arena *memory, exchange *x, int64_t words)
{
    SB_TRY(reserve_counts(memory, x));
    if (x->wire == SB_BF16) {
        SB_TRY(RESERVE_KEEPING(x->lent, x->halves, words, 0));
    }
    return RESERVE_KEEPING(x->lent, x->buffer, words, x->kept_words);
}

sb_status exchange_reserve(arena *memory, exchange *x)
{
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
    return exchange_make_room(memory, x, words);
}

static int64_t block_start(const exchange *x, side s, int peer)
{
    const exchange_side *place = &x->sides[peer == x->context->rank ? HOME : s];
    return place->start + place->offsets[peer] + ballot_elements(x);
}

void *exchange_block(const exchange *x, side s, int peer)
{
    return x->buffer + block_start(x, s, peer);
}

void *exchange_take(exchange *x, side s, int peer, int64_t words)
{
    int64_t *taken = &x->sides[s].taken[peer];
    float *next = x->buffer + block_start(x, s, peer) + *taken;
    *taken += words;
    assert(*taken <= x->sides[s].words[peer]);
    return next;
}

void exchange_cut_short(exchange *x, side s)
{
    const exchange_side *blocks = &x->sides[s];
    for (int i = 0; i < blocks->peer_count; i++) {
        set_count(x, s, blocks->peers[i], blocks->taken[blocks->peers[i]]);
    }
}

/* One side's blocks, to be rounded to bf16 before they are sent, or widened once received. */
typedef struct conversion {
    const exchange *exchange;
    side at;
} conversion;

static int64_t words_to_convert(const void *subject, int64_t item)
{
    const conversion *c = subject;
    const exchange_side *blocks = &c->exchange->sides[c->at];
    return max64(blocks->counts[blocks->peers[item]] - ballot_elements(c->exchange), 0);
}

static void convert_share(const void *subject, task t)
{
    const conversion *c = subject;
    const exchange *x = c->exchange;
    range words = task_range(t, words_to_convert(c, t.item));
    int64_t first = block_start(x, c->at, x->sides[c->at].peers[t.item]) + words.begin;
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
                                      x->sides[at].peer_count, true});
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

static char *ballot_on_the_wire(const exchange *x, side s, int peer)
{
    return (char *)blocks_on_the_wire(x, s).data + x->sides[s].offsets[peer] * dtype_bytes(x->wire);
}

static const double MICROSECONDS = 1e6;

static void write_ballots(exchange *x)
{
    const exchange_side *blocks = &x->sides[x->from];
    double since_met = (clock_seconds() - x->context->last_met) * MICROSECONDS;
    x->ballot.arrival_us = (uint32_t)fmin(since_met, UINT32_MAX);
    for (int i = 0; i < blocks->peer_count; i++) {
        memcpy(ballot_on_the_wire(x, x->from, blocks->peers[i]), &x->ballot, sizeof x->ballot);
    }
}

static void merge_ballots(exchange *x)
{
    const exchange_side *blocks = &x->sides[opposite(x->from)];
    for (int i = 0; i < blocks->peer_count; i++) {
        if (blocks->peers[i] != x->context->rank) {
            ballot other;
            memcpy(&other, ballot_on_the_wire(x, opposite(x->from), blocks->peers[i]),
                   sizeof other);
            ballot_merge(&x->ballot, &other);
        }
    }
}

/* A vote is a wait within some other activity, which goes on after it. */
static void book_from(const exchange *x, activity what, double time)
{
    if (what != DOING_WAIT) {
        meter_switch_at(&x->context->meter, what, time);
    }
}

sb_status exchange_begin(exchange *x, side from, activity what)
{
    SB_TRY(context_check_unbroken(x->context));
    assert(x->buffer && x->transfer.state == TRANSFER_IDLE);
    book_from(x, what, clock_seconds());
    x->from = from;
    convert(x, from);
    if (x->has_ballots) {
        write_ballots(x);
    }
    return comm_all_to_all_begin(x->context, what, blocks_on_the_wire(x, from),
                                 blocks_on_the_wire(x, opposite(from)), (int)dtype_bytes(x->wire),
                                 &x->transfer);
}

/* Ballots tell when the last peer began. The time before that was a wait for it. */
sb_status exchange_end(exchange *x)
{
    activity what = x->transfer.what;
    if (x->has_ballots) {
        SB_TRY(what == DOING_WAIT ? transfer_end(&x->transfer)
                                  : transfer_end_waiting(&x->transfer));
        merge_ballots(x);
        double last_began = x->context->last_met + x->ballot.arrival_us / MICROSECONDS;
        book_from(x, what, fmin(last_began, clock_seconds()));
    } else {
        book_from(x, what, clock_seconds());
        SB_TRY(transfer_end(&x->transfer));
    }
    convert(x, opposite(x->from));
    return SB_OK;
}

sb_status exchange_run(exchange *x, side from, activity what)
{
    SB_TRY(exchange_begin(x, from, what));
    return exchange_end(x);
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
