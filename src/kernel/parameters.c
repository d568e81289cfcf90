/* Allocates parameters, and works out each step's constants. */
#include "kernel/parameters.h"

#include <math.h>

#include "base/numbers.h"
#include "job/optimizer.h"

sb_status parameters_create(arena *memory, sb_optimizer_type type, sb_dtype dtype, int64_t rows,
                            int64_t columns, parameters *p)
{
    optimizer_state state = optimizer_state_of(type, columns);
    *p = (parameters){.weights = matrix_of(NULL, rows, columns)};
    SB_TRY(dtype == SB_BF16 ? RESERVE(memory, p->bf16, rows * columns)
                            : RESERVE(memory, p->weights.data, rows * columns));
    SB_TRY(RESERVE(memory, p->means, rows * state.means));
    return RESERVE(memory, p->squares, rows * state.squares);
}

optimizer_step optimizer_step_at(const sb_optimizer *optimizer, int64_t step, double lr_scale)
{
    const double *betas = optimizer_betas(optimizer);
    double lr = optimizer->lr * lr_scale;
    double decay = lr * optimizer->weight_decay;
    double root_scale = 1;
    if (optimizer->type == SB_OPTIMIZER_ADAM) {
        lr /= 1 - pow(betas[0], (double)step);
        root_scale /= sqrt(1 - pow(betas[1], (double)step));
    }
    return (optimizer_step){.type = optimizer->type,
                            .lr = (float)lr,
                            .eps = (float)optimizer->eps,
                            .root_scale = (float)root_scale,
                            .decay = (float)decay,
                            .mean = {(float)betas[0], (float)(1 - betas[0])},
                            .square = {(float)betas[1], (float)(1 - betas[1])},
                            .number = step};
}
