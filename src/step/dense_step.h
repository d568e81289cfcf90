/* The dense half of a network's step. */
#ifndef SB_STEP_DENSE_STEP_H
#define SB_STEP_DENSE_STEP_H

#include "step/network.h"

/* Local. The forward pass alone, which needs a model. */
sb_status dense_forward(network *n, const lookup *l, const samples *s);

/* A training step makes the other three calls in turn, and all are collective. Without a model they
 * do nothing. */

/* Its status is yet to be agreed on, and it leaves nothing in flight. A model writes the gradient
 * of the lookup's own rows; without one, `pooled_gradient` [samples, width] is the samples'. */
sb_status dense_forward_and_back(network *n, const lookup *l, const samples *s,
                                 sb_matrix *pooled_gradient);

/* These come before and after step_apply, which carries an all-reduce for them. */
sb_status dense_sum_begin(network *n);
sb_status dense_apply(network *n, double lr_scale, double *loss);

#endif
