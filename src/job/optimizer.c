/* Descriptions of optimizers. */
#include "job/optimizer.h"

#include "core/handle.h"
#include "job/tables.h"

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

sb_status optimizer_import(const sb_optimizer *given, sb_optimizer *optimizer)
{
    SB_TRY(STRUCT_IMPORT(optimizer, given));
    if (!given || (unsigned)optimizer->type > SB_OPTIMIZER_ADAM) {
        return REFUSE("the optimizer is missing, or its type is not a value of its enum");
    }
    optimizer->eps = optimizer->eps == 0 ? 1e-8 : optimizer->eps;
    bool in_range = optimizer->lr >= 0 && optimizer->lr <= MOST_REAL &&
                    optimizer->eps >= LEAST_REAL && optimizer->eps <= MOST_REAL;
    return in_range ? SB_OK
                    : REFUSE("the optimizer needs lr >= 0 and eps >= %g, both up to %g", LEAST_REAL,
                             MOST_REAL);
}
