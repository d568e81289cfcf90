/* The pattern of an MPI_Alltoallv, apart from what it carries, with the buffer that it moves.
 *
 * Every rank plays two sides. As a home it has a block for each owner, and as an owner a block for
 * each home. An exchange copies blocks from one side to the other, in either direction. The block
 * between a rank and itself exists once and is never copied. Sizes are in words of four bytes. */
#ifndef SB_COMM_EXCHANGE_H
#define SB_COMM_EXCHANGE_H

#include "comm/agreement.h"

typedef enum side { HOME, OWNER } side;

typedef struct exchange_side {
    int64_t *words; /* for each peer; set through exchange_claim */
    int64_t *taken; /* for each peer, by exchange_take */
    int *counts;    /* as MPI reads them */
    int *offsets;
    int64_t start; /* of the side in the buffer */
} exchange_side;

typedef struct exchange {
    sb_context *context;
    exchange_side sides[2];
    float *buffer;
    /* The start of the buffer, which exchange_reserve keeps as it is and lays the blocks out after.
     * It is whole cache lines. */
    int64_t kept_words;
    int64_t used_words; /* those, and the blocks after them */
    /* With SB_BF16 the words are floats, and those for other ranks travel as their upper halves. */
    sb_dtype wire;
    uint16_t *halves; /* laid out as the buffer is */
    team team;        /* which converts them */
    side from;        /* of the transfer */
    transfer transfer;
} exchange;

sb_status exchange_init(arena *memory, sb_context *context, exchange *x);

/* The same for a small exchange that serves exchange_tell_sizes. */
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

/* Local. Lays out the claimed blocks, and rewinds them. Refuses what MPI's counts cannot hold. */
sb_status exchange_reserve(arena *memory, exchange *x);

/* Sends exchange_take back to the start of every block. */
void exchange_rewind(exchange *x);

/* The next `words` of a block. */
void *exchange_take(exchange *x, side s, int peer, int64_t words);

/* Collective. Begins to copy each block of side `from` to its peer's other side. Neither the
 * exchange nor its buffer may move before exchange_end. */
sb_status exchange_begin(exchange *x, side from, activity what);

/* `arrival` is as in transfer_end_after, or NULL. */
sb_status exchange_end(exchange *x, transfer *arrival);

/* Collective. Begins and ends. */
sb_status exchange_run(exchange *x, side from, activity what);

#endif
