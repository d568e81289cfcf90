/* A linear map, out = in W', with a row for each sample. Its bias is added by whatever follows it,
 * in the same pass. */
#ifndef SB_NN_OPS_LINEAR_H
#define SB_NN_OPS_LINEAR_H

#include "nn/lane.h"

typedef struct linear {
    dense_tensor *weight; /* [outputs, inputs] */
    dense_tensor *bias;   /* or NULL */
} linear;

void linear_forward(const lane *l, const linear *layer, sb_matrix in, sb_matrix out);

/* Adds to the weight's gradient. If `in` has a gradient, sets it, or with `adds` adds to it. */
void linear_backward(const lane *l, const linear *layer, activation in, sb_matrix out_gradient,
                     bool adds);

#endif
