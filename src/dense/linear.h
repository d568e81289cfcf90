/* A linear map on OpenBLAS: out = in W' + b, with a row for each sample. */
#ifndef SB_DENSE_LINEAR_H
#define SB_DENSE_LINEAR_H

#include "dense/tensors.h"

typedef struct linear {
    dense_tensor *weight; /* [outputs, inputs] */
    dense_tensor *bias;   /* or NULL */
} linear;

/* Sets OpenBLAS to one thread, and has it allocate its workspace while failure can be reported. */
sb_status linear_prepare_blas(void);

void linear_forward(const linear *layer, sb_matrix in, sb_matrix out, bool relu);

/* Adds to the gradients of the weight and the bias. */
void linear_backward_weights(const linear *layer, sb_matrix in, sb_matrix out_gradient);

/* Sets the gradient of the input, or with `adds`, adds to it. */
void linear_backward_input(const linear *layer, sb_matrix out_gradient, sb_matrix in_gradient,
                           bool adds);

#endif
