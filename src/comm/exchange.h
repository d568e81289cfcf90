/* An all-to-all-v: the sizes and places of its blocks, and the buffer that holds them.
 *
 * Every rank has two sides. As a home it has a block for each owner, and as an owner a block for
 * each home. An exchange copies blocks from one side to the other, in either direction. The block
 * between a rank and itself exists once and is never copied. Sizes are in words of four bytes.
 *
 * An exchange may carry ballots. Each rank then sends its own to every peer, just before the block,
 * and merges those that it receives.
 *
 *     init --> SIZING --reserve--> LAID OUT --begin--> IN FLIGHT
 *               ^  |                |    ^                 |
 *               claim <---reset-----+    +-------end-------+
 *
 * 1. exchange_take gives out no more of a block than was claimed.
 * 2. An exchange is begun only once it is laid out.
 * 3. In flight, it is neither laid out nor begun again, and it does not move. The blocks that are
 *    sent may be read; those that are received may be neither read nor written.
 * 4. Once its context is broken, it is never laid out again, so its buffer stays where it is. */
#ifndef SB_COMM_EXCHANGE_H
#define SB_COMM_EXCHANGE_H

#include "comm/ballot.h"
#include "comm/transfer.h"

typedef enum side { HOME, OWNER } side;

/* Which ranks have blocks for each other; see node_map.h. */
typedef enum reach { ALL_RANKS, BETWEEN_NODES, WITHIN_NODE } reach;

typedef struct exchange_side {
    int *peers; /* in rising order, with this rank among them */
    int peer_count;
    int64_t *words; /* for each rank; set through exchange_claim */
    int64_t *taken; /* for each rank, by exchange_take */
    int *counts;    /* for each rank, as the transport reads them: with the ballot */
    int *offsets;
    int64_t start; /* of the side in the buffer */
} exchange_side;

typedef struct exchange {
    sb_context *context;
    arena *lent; /* holds what the transport is given: the buffers, counts and offsets */
    exchange_side sides[2];
    float *buffer;
    /* The words at the start of the buffer that exchange_reserve leaves as they are, and lays the
     * blocks out after. They are whole cache lines. */
    int64_t kept_words;
    int64_t used_words; /* the kept words, and the blocks after them */
    /* With SB_BF16 the words are floats, and those for other ranks travel rounded to bf16. */
    sb_dtype wire;
    uint16_t *halves; /* the bf16 copy, laid out as the buffer is */
    team team;        /* which converts to and from bf16 */
    bool has_ballots;
    ballot ballot; /* this rank's when it is begun, and merged with its peers' when it has ended */
    side from;     /* the side that the latest transfer sent */
    transfer transfer;
} exchange;

sb_status exchange_init_among(arena *memory, sb_context *context, reach among, exchange *x);

static inline sb_status exchange_init(arena *memory, sb_context *context, exchange *x)
{
    return exchange_init_among(memory, context, ALL_RANKS, x);
}

/* Makes and lays out the small exchange in which exchange_tell_sizes sends the blocks' sizes. */
sb_status exchange_init_sizes(arena *memory, sb_context *context, exchange *sizes);

/* Collective. Claims on the owners' side what the homes have claimed on theirs. */
sb_status exchange_tell_sizes(exchange *x, exchange *sizes);

/* Empties every block. */
void exchange_reset(exchange *x);

/* Adds to the size of a block. The peer must claim as much on its other side. */
static inline void exchange_claim(exchange *x, side s, int peer, int64_t words)
{
    x->sides[s].words[peer] += words;
}

/* The words that have been claimed on one side. */
int64_t exchange_side_words(const exchange *x, side s);

/* Local. Lays out the claimed blocks, and rewinds them. Refuses what int counts cannot hold. */
sb_status exchange_reserve(arena *memory, exchange *x);

/* Local. Makes the buffer hold this many words, with the kept ones. It is no longer laid out. */
sb_status exchange_make_room(arena *memory, exchange *x, int64_t words);

/* Makes exchange_take start again from the beginning of every block. */
void exchange_rewind(exchange *x);

void *exchange_block(const exchange *x, side s, int peer);

/* The next `words` of a block. */
void *exchange_take(exchange *x, side s, int peer, int64_t words);

/* Until the next exchange_reserve, only what has been taken so far of this side travels. */
void exchange_cut_short(exchange *x, side s);

/* Collective. Begins to copy each block of side `from` to its peer's other side. */
sb_status exchange_begin(exchange *x, side from, activity what);

/* Waits until the blocks have arrived. */
sb_status exchange_end(exchange *x);

/* Collective. Begins and ends. */
sb_status exchange_run(exchange *x, side from, activity what);

#endif
