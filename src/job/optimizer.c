/* Checks optimizers' descriptions, sizes their state, and computes the learning-rate schedule. */
#include "job/optimizer.h"

#include "base/handle.h"
#include "base/numbers.h"
#include "job/limits.h"

static const double DEFAULT_EPS = 1e-8;

const char *const OPTIMIZER_NAMES[] = {
    [SB_OPTIMIZER_SGD] = "sgd",
    [SB_OPTIMIZER_ADAGRAD] = "adagrad",
    [SB_OPTIMIZER_ROWWISE_ADAGRAD] = "rowwise_adagrad",
    [SB_OPTIMIZER_ADAM] = "adam",
    NULL,
};

optimizer_state optimizer_state_of(sb_optimizer_type type, int64_t dim)
{
    const optimizer_state states[] = {
        [SB_OPTIMIZER_SGD] = {0, 0},
        [SB_OPTIMIZER_ADAGRAD] = {.squares = dim},
        [SB_OPTIMIZER_ROWWISE_ADAGRAD] = {.squares = 1},
        [SB_OPTIMIZER_ADAM] = {.means = dim, .squares = dim},
    };
    return states[type];
}

int64_t optimizer_row_bytes(sb_optimizer_type type, sb_dtype dtype, int64_t dim)
{
    optimizer_state state = optimizer_state_of(type, dim);
    return dim * dtype_bytes(dtype) + (state.means + state.squares) * (int64_t)sizeof(float);
}

/* The first step of a decay has the whole rate, as in PyTorch's schedulers. */
double schedule_lr_scale(const schedule *s, int64_t step)
{
    if (step <= s->warmup_steps) {
        return (double)step / (double)s->warmup_steps;
    }
    if (s->decay == DECAY_NONE) {
        return 1;
    }
    double progress = fmin((double)(step - 1 - s->warmup_steps) / (double)s->decay_steps, 1);
    double left = s->decay == DECAY_LINEAR ? 1 - progress : (1 + cos(M_PI * progress)) / 2;
    return s->decay_to + (1 - s->decay_to) * left;
}

schedule schedule_over(schedule stated, int64_t step_count)
{
    if (stated.decay != DECAY_NONE && stated.decay_steps == 0) {
        stated.decay_steps = max64(step_count - stated.warmup_steps, 1);
    }
    return stated;
}

const double *optimizer_betas(const sb_optimizer *optimizer)
{
    static const double defaults[] = {0.9, 0.999};
    return optimizer->has_betas ? optimizer->betas : defaults;
}

sb_status optimizer_check_betas(const sb_optimizer *optimizer)
{
    if (!optimizer->has_betas) {
        return SB_OK;
    }
    if (optimizer->type != SB_OPTIMIZER_ADAM) {
        return REFUSE("betas are for adam, and the optimizer is %s; remove them",
                      OPTIMIZER_NAMES[optimizer->type]);
    }
    const double *betas = optimizer->betas;
    bool in_range = betas[0] >= 0 && betas[0] < 1 && betas[1] >= 0 && betas[1] < 1;
    return in_range ? SB_OK
                    : REFUSE("betas are [%g, %g], but each must be at least 0 and below 1",
                             betas[0], betas[1]);
}

sb_status optimizer_import(const sb_optimizer *given, sb_optimizer *optimizer)
{
    SB_TRY(STRUCT_IMPORT(optimizer, given));
    if (!given || (unsigned)optimizer->type >= OPTIMIZER_COUNT) {
        return REFUSE("the optimizer is missing, or its type is not a value of its enum");
    }
    SB_TRY(optimizer_check_betas(optimizer));
    optimizer->eps = optimizer->eps == 0 ? DEFAULT_EPS : optimizer->eps;
    bool in_range = optimizer->lr >= 0 && optimizer->lr <= MOST_REAL &&
                    optimizer->eps >= LEAST_REAL && optimizer->eps <= MOST_REAL;
    if (!in_range) {
        return REFUSE("the optimizer needs lr >= 0 and eps >= %g, both up to %g", LEAST_REAL,
                      MOST_REAL);
    }
    return optimizer->weight_decay >= 0 && optimizer->lr * optimizer->weight_decay <= 1
               ? SB_OK
               : REFUSE("the optimizer needs a weight_decay from 0 to 1 / lr");
}
