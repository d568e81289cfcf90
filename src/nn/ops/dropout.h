/* Dropout. Its masks depend only on the seed, the step, the layer and a sample's position in the
 * global batch, so they are the same for any ranks and threads. */
#ifndef SB_NN_OPS_DROPOUT_H
#define SB_NN_OPS_DROPOUT_H

#include "base/numbers.h"

typedef struct dropout {
    double rate;          /* 0 for none */
    uint64_t stream;      /* of the step */
    int64_t first_sample; /* the global position of the first row */
} dropout;

/* Zeroes some elements and scales up the others. The backward pass is the same call on the
 * gradient. */
void dropout_apply(dropout d, int64_t layer, sb_matrix rows);

#endif
