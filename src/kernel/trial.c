/* The bounds under which an update cannot overflow, and the trial, which runs the update's own
 * kernel on a copy of one row at a time. */
#include "kernel/trial.h"

#include <float.h>

#include "job/optimizer.h"
#include "kernel/magnitude.h"

/* Adding less than 2^103 to a finite float leaves it finite, since floats near FLT_MAX are 2^104
 * apart. Within these limits neither a row's squares nor a weight's change reach 2^103, in any
 * order of summation. */
static const double SAFE_SQUARES = 0x1p96;
static const double SAFE_RATE = 0x1p40;

/* rowwise_adagrad divides the rate by as little as eps, before it multiplies the gradient. */
static const double SAFE_QUOTIENT = 0x1p120;

/* A limit on the change of a weight, below the 2^103 above. */
static const double SAFE_CHANGE = 0x1p100;

/* Anything larger may be rounded up to infinity. */
static const float LARGEST_BF16 = 0x1.fep127F;

bool gradient_is_risky(double bound, int64_t dim)
{
    return !(bound * bound * (double)dim <= SAFE_SQUARES);
}

/* Adam changes a weight by at most lr m / (sqrt(v) + eps). If beta1^2 is clearly below beta2, then
 * v decays more slowly than m^2, and m / sqrt(v) stays below 2^32. Otherwise v may fall to zero
 * under a large m, and only eps bounds the change. m is an average of gradients that left v finite.
 */
static bool adam_is_risky(const optimizer_step *step)
{
    double largest_mean = sqrt(FLT_MAX / (double)step->square.added);
    bool ratio_is_bounded = step->mean.kept * step->mean.kept <= 0.999 * step->square.kept;
    return step->lr * largest_mean > SAFE_QUOTIENT ||
           (!ratio_is_bounded && fmax(step->lr, 1) * largest_mean > SAFE_CHANGE * step->eps);
}

bool rate_is_risky(const optimizer_step *step)
{
    return step->lr > SAFE_RATE || step->lr > SAFE_QUOTIENT * step->eps || step->decay > 1 ||
           (step->type == SB_OPTIMIZER_ADAM && adam_is_risky(step));
}

/* Copies a row to the scratch: its weights as fp32, followed by its optimizer state. */
static parameters copy_row(trial t, optimizer_state state, int64_t row)
{
    const parameters *p = t.parameters;
    int64_t dim = p->weights.columns;
    parameters copy = {matrix_of(t.scratch, 1, dim), .means = t.scratch + dim,
                       .squares = t.scratch + dim + state.means};
    if (p->bf16) {
        bf16_widen_all(copy.weights.data, p->bf16 + row * dim, dim);
    } else {
        memcpy(copy.weights.data, matrix_row(p->weights, row), (size_t)dim * sizeof(float));
    }
    for (int64_t i = 0; i < state.means; i++) {
        copy.means[i] = p->means[row * state.means + i];
    }
    for (int64_t i = 0; i < state.squares; i++) {
        copy.squares[i] = p->squares[row * state.squares + i];
    }
    return copy;
}

int64_t trial_find_overflow(trial t, const row_gradients *work)
{
    static const uint32_t only_row = 0;
    int64_t dim = t.parameters->weights.columns;
    optimizer_state state = optimizer_state_of(t.step->type, dim);
    for (int64_t i = 0; i < work->bags.count; i++) {
        parameters copy = copy_row(t, state, work->rows[i]);
        row_gradients one = {&only_row, bag_list_slice(work->bags, (range){i, i + 1}), work->base,
                             work->sum, work->mean_squares ? work->mean_squares + i : NULL};
        t.kernels->update_rows(&copy, t.step, &one);
        if (floats_find_not_finite(t.scratch, dim + state.means + state.squares) >= 0 ||
            (t.parameters->bf16 && largest_magnitude(t.scratch, dim) > LARGEST_BF16)) {
            return work->rows[i];
        }
    }
    return -1;
}
