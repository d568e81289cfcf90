/* How a program's gradients for a feature reach the lookup. */
#ifndef SB_NN_OPS_INPUTS_H
#define SB_NN_OPS_INPUTS_H

#include "nn/program.h"

/* Completes a feature's gradient, once all programs of a pass have run. They are added in their
 * order, so that the sum does not depend on scheduling. Unless `most` is 0, the pass kept samples
 * apart, and each element of a sample's gradient is first clipped to that magnitude. */
void feature_collect_gradient(const program *programs, int64_t count, int64_t feature, float most);

#endif
