/* The dense half of a network's step. */
#ifndef SB_STEP_DENSE_STEP_H
#define SB_STEP_DENSE_STEP_H

#include "step/network.h"

/* Local. The forward pass alone, which needs a model. */
sb_status dense_forward(network *n, const lookup *l, const samples *s);

/* One training step. Without a model its functions do nothing, and the samples bring the
 * gradient of the pooled vectors. */
typedef struct dense_step {
    sb_matrix pooled_gradient; /* [samples, width]; a model writes the lookup's own rows instead */
    const float *gradients;    /* this rank's, of all the model's tensors, and then its loss */
    transfer sum;
} dense_step;

/* Its status is yet to be agreed on. */
sb_status dense_forward_and_back(network *n, const lookup *l, const samples *s, dense_step *d);

/* These two are collective. */
sb_status dense_sum_begin(const network *n, dense_step *d);
sb_status dense_update(const network *n, dense_step *d, double lr_scale, double *loss);

#endif
