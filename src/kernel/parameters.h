/* Weights with their optimizer state, as both the tables and the dense layers keep them. */
#ifndef SB_KERNEL_PARAMETERS_H
#define SB_KERNEL_PARAMETERS_H

#include <shardbag/table.h>

#include "base/arena.h"
#include "base/random.h"

/* Seeds the stochastic rounding of a bf16 shard. A weight's random bits depend on its position in
 * the whole table and on the step, so they are the same under any plan and threads. */
typedef struct rounding {
    uint64_t stream;
    int64_t first_row;
    int64_t first_column;
} rounding;

/* The weights' rows are contiguous. The optimizer state is always fp32 and has the weights' shape,
 * except that rowwise_adagrad has one square for each row. State that the optimizer lacks is
 * empty. */
typedef struct parameters {
    sb_matrix weights; /* only the shape if they are bf16 */
    uint16_t *bf16;    /* or NULL */
    float *means;
    float *squares;
    rounding rounding;
    uint32_t *changed; /* for each row, the step that last changed it; or NULL */
} parameters;

/* The weights' data, whether fp32 or bf16. */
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

/* Allocates zeroed weights and optimizer state. */
sb_status parameters_create(arena *memory, sb_optimizer_type type, sb_dtype dtype, int64_t rows,
                            int64_t columns, parameters *p);

/* Steps count from 1. `lr_scale` multiplies the learning rate. */
optimizer_step optimizer_step_at(const sb_optimizer *optimizer, int64_t step, double lr_scale);

#endif
