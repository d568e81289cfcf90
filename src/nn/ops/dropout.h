/* Dropout whose masks depend on the seed, the step, the layer and a sample's place in the global
 * batch, and so on no rank or thread. */
#ifndef SB_NN_OPS_DROPOUT_H
#define SB_NN_OPS_DROPOUT_H

#include "base/numbers.h"

typedef struct dropout {
    double rate;          /* 0 for none */
    uint64_t key;         /* of the step */
    int64_t first_sample; /* of the rows at hand */
} dropout;

/* Zeroes some elements and scales up the others. On a gradient it is its own backward. */
void dropout_apply(dropout d, int64_t layer, sb_matrix rows);

#endif
