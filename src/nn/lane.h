/* A lane is one thread's buffers for the dense model. The thread takes its share of the samples
 * forward and back a block at a time, so that a block's activations stay in cache. */
#ifndef SB_NN_LANE_H
#define SB_NN_LANE_H

#include "base/team.h"
#include "job/schema.h"
#include "nn/ops/dropout.h"
#include "nn/tensors.h"

typedef struct cross_state {
    activation low;
    sb_matrix gate; /* W V x + b, and in backward its gradient */
    sb_matrix output;
} cross_state;

/* A lane starts as zero. Its matrices have as many rows as the largest block. */
typedef struct lane {
    const kernel_set *kernels;
    team team;        /* of its thread alone */
    caching caching;  /* of the inputs' gradient */
    range block;      /* the rows that the current block uses, from 0 */
    dropout dropout;  /* for the current block */
    float *gradients; /* of all tensors over its samples, followed by their share of the loss */
    activation hidden[2][MAX_SIZE_ITEMS]; /* for each MLP, the output of each layer but the last */
    activation mixed;                     /* what the top MLP reads */
    cross_state *cross;                   /* dcn: for each layer */
    float *factors;                       /* dlrm: scratch for interact_backward */
} lane;

static inline float *lane_gradient(const lane *l, const dense_tensor *t)
{
    return l->gradients + t->offset;
}

#endif
