/* How a network's dense gradients are summed over the ranks, and who updates the weights.
 *
 * Whole: the gradients ride on the all-reduce of the tables' step, and every rank updates all
 * weights. Shared: only the loss rides on it. The gradients go in pieces, each a shared sum, and a
 * rank updates its share of each piece. The pieces are in the order of the way back. */
#ifndef SB_STEP_DENSE_SUM_H
#define SB_STEP_DENSE_SUM_H

#include "comm/shared_sum.h"
#include "embed/collection.h"
#include "nn/model.h"

enum { LATER_LAYERS, EARLIER_LAYERS, PIECE_COUNT };

typedef struct dense_sum {
    bool is_shared;
    float *gradients; /* this rank's, of all the model's tensors, and then its loss */
    float *sums;      /* laid out likewise; valid in the tensors' shares */
    carried_sum carried;
    int64_t later_layers; /* where their gradients begin; 0 unless it is shared */
    shared_sum pieces[PIECE_COUNT];
} dense_sum;

typedef struct dense_sum_request {
    sb_collection *tables;
    model *model; /* not yet allocated */
    bool overlaps;
} dense_sum_request;

/* Local. Gives the model's tensors their shares. `lent` is a transfer_arena. */
sb_status dense_sum_init(arena *lent, dense_sum_request request, dense_sum *d);

#endif
