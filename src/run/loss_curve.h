/* How an sb_loss_curve covers a run's steps. */
#ifndef SB_RUN_LOSS_CURVE_H
#define SB_RUN_LOSS_CURVE_H

#include <shardbag/train.h>

#include "base/numbers.h"

/* The steps that each point covers, in a curve of this many: a power of two. */
static inline int64_t loss_curve_width(int64_t steps)
{
    return INT64_C(1) << bits_for(divide_up(steps, SB_CURVE_POINTS));
}

#endif
