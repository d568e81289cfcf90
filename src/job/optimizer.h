/* What each optimizer is called, and what state it keeps. */
#ifndef SB_JOB_OPTIMIZER_H
#define SB_JOB_OPTIMIZER_H

#include "job/job.h"

enum { OPTIMIZER_COUNT = SB_OPTIMIZER_ADAM + 1 };
extern const char *const OPTIMIZER_NAMES[OPTIMIZER_COUNT + 1]; /* ends in NULL */

/* Floats of state for each row. */
typedef struct optimizer_state {
    int64_t means;   /* running means of the gradient */
    int64_t squares; /* sums or running means of its square */
} optimizer_state;

optimizer_state optimizer_state_of(sb_optimizer_type type, int64_t dim);

static inline int64_t dtype_bytes(sb_dtype dtype)
{
    return dtype == SB_BF16 ? 2 : 4;
}

/* The bytes of a row's weights and state. */
int64_t optimizer_row_bytes(sb_optimizer_type type, sb_dtype dtype, int64_t dim);

/* The factor on the learning rates at a step, counted from 1. `s` comes from schedule_over. */
double schedule_lr_scale(const schedule *s, int64_t step);

/* Fills in the default decay_steps, for a run of `step_count` steps. */
schedule schedule_over(schedule stated, int64_t step_count);

/* Adam's two betas: those that the optimizer states, or else the defaults. */
const double *optimizer_betas(const sb_optimizer *optimizer);

/* Refuses betas outside [0, 1), and betas for any optimizer but Adam. */
sb_status optimizer_check_betas(const sb_optimizer *optimizer);

/* Copies and checks a caller's description, and fills in its defaults. */
sb_status optimizer_import(const sb_optimizer *given, sb_optimizer *optimizer);

#endif
