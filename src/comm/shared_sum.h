/* A sum of floats over the ranks, of which each rank gets only its share: a reduce-scatter. The
 * same way back, an all-gather, gives every rank what the others have made of their shares.
 *
 * Both have up to two levels, and a level is one all-to-all-v:
 *
 *     floats of the range   |---------------------------------------------------------------|
 *     within a node of 2    |         stripe of place 0     |        stripe of place 1      |
 *     between 2 such nodes  |    rank 0     |    rank 2     |    rank 1     |    rank 3     |
 *
 * So a node's link carries the range once each way, however many ranks it has. Every node cuts its
 * stripes between shares, also if the nodes differ in size.
 *
 * 1. Terms are added in a fixed order, and in fp32.
 * 2. "Begin" completes the level within the node before a sum, and "end" does after a gather. The
 *    last level alone is in flight between the two calls.
 * 3. Unlike an exchange, it has no buffer to send from: the floats travel from where they are. */
#ifndef SB_COMM_SHARED_SUM_H
#define SB_COMM_SHARED_SUM_H

#include "comm/transfer.h"

/* A rank has terms for the range `held`. It keeps the part `own`, for which its partners send it
 * theirs, and sends each of the other parts to one rank. The arrays are by rank. */
typedef struct sum_level {
    range held;
    range own;
    int partner_count;
    int64_t first_sent; /* the float that `part_offsets` count from */
    int *part_counts;
    int *part_offsets;
    int *own_counts; /* the size of `own`, for each partner */
    int *term_offsets;
} sum_level;

typedef struct shared_sum {
    sb_context *context;
    team team;
    sum_level levels[2];
    int level_count;
    int *zeros;       /* for each rank */
    float *terms;     /* that the partners of a level have sent */
    uint16_t *halves; /* what the last level sends as bf16; or NULL */
    transfer transfer;
} shared_sum;

typedef struct sum_request {
    /* [ranks + 1], rising, and the same on all ranks: where the range and each share in it begin,
     * and where it ends. That is at most INT_MAX. */
    const int64_t *bounds;
    sb_dtype wire; /* of the terms in the last level */
    team team;
} sum_request;

/* Local, on two ranks or more. `lent` is a transfer_arena, as is that of the arrays below. */
sb_status shared_sum_init(arena *lent, sb_context *context, sum_request request, shared_sum *s);

static inline range shared_sum_share(const shared_sum *s)
{
    return s->levels[s->level_count - 1].own;
}

/* The rest are collective, and both calls of a pair get the same array. */

/* Leaves the sums in this rank's share of `values`, and spoils the rest of the range. */
sb_status shared_sum_begin(shared_sum *s, float *values);
sb_status shared_sum_end(shared_sum *s, float *values);

/* Fills the range of `values` from the ranks' shares of it, bit for bit. */
sb_status shared_gather_begin(shared_sum *s, float *values);
sb_status shared_gather_end(shared_sum *s, float *values);

#endif
