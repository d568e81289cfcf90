/* Finds out whether an update would leave weights or optimizer state that are not finite.
 *
 * Bounds on the gradient and the learning rate nearly always rule that out. A step for which they
 * do not is "risky", and is first tried on a copy of each row. */
#ifndef SB_KERNEL_TRIAL_H
#define SB_KERNEL_TRIAL_H

#include "kernel/kernels.h"

/* `bound` limits the magnitudes in each row's summed gradient. A NaN bound is risky. */
bool gradient_is_risky(double bound, int64_t dim);
bool rate_is_risky(const optimizer_step *step);

/* A trial's scratch holds this many rows. */
enum { TRIAL_ROWS = 3 };

typedef struct trial {
    const kernel_set *kernels;
    const parameters *parameters;
    const optimizer_step *step;
    float *scratch;
} trial;

/* The first row that update_rows would not leave finite, or -1. Changes no parameter. */
int64_t trial_find_overflow(trial t, const row_gradients *work);

#endif
