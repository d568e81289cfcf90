/* Weights with their optimizer state, as both the tables and the dense layers keep them. */
#ifndef SB_KERNEL_PARAMETERS_H
#define SB_KERNEL_PARAMETERS_H

#include <shardbag/table.h>

#include "base/arena.h"
#include "base/random.h"

/* Where bf16 weights lie in their table. The way that each is rounded depends on this and on the
 * step, and so on no plan or thread. */
typedef struct rounding {
    uint64_t key;
    int64_t first_row;
    int64_t first_column;
} rounding;

/* The weights have no gaps between rows. The state is always fp32. It has their shape, except that
 * rowwise_adagrad has one square for each row, and state that the optimizer lacks is empty. */
typedef struct parameters {
    sb_matrix weights; /* with no data if they are bf16 */
    uint16_t *bf16;    /* or NULL */
    float *means;
    float *squares;
    rounding rounding;
    uint32_t *changed; /* for each row, the step that last changed it; or NULL */
} parameters;

/* In whichever type they are stored. */
static inline void *parameters_weights(const parameters *p)
{
    return p->bf16 ? (void *)p->bf16 : p->weights.data;
}

/* One of Adam's averages: average = kept * average + added * latest. `added` is rounded from
 * 1 - beta in doubles, since 1 - kept would lose most of its digits. */
typedef struct moving_average {
    float kept;
    float added;
} moving_average;

/* An optimizer's constants for one step. Adam's update becomes
 * w -= lr m / (root_scale sqrt(v) + eps), with both bias corrections folded in. */
typedef struct optimizer_step {
    sb_optimizer_type type;
    float lr;
    float eps;
    float root_scale;
    float decay; /* weight decay: the fraction that a row loses before its update */
    moving_average mean;
    moving_average square;
    int64_t number;
} optimizer_step;

/* Everything starts at zero. */
sb_status parameters_create(arena *memory, sb_optimizer_type type, sb_dtype dtype, int64_t rows,
                            int64_t columns, parameters *p);

/* Steps count from 1. `lr_scale` multiplies the learning rate. */
optimizer_step optimizer_step_at(const sb_optimizer *optimizer, int64_t step, double lr_scale);

#endif
