/* Vector kernels for the optimizers. */
#include <math.h>

#include "kernel/elementwise.h"
#include "kernel/vector/rows.h"

/* `start` is the offset of the row in the state. */
INLINE void step_adagrad(int64_t column, int64_t count, const parameters *p,
                         const optimizer_step *step, int64_t start, float *w, const float *gradient)
{
    int64_t at = start + column;
    vector g = load(gradient + column, count);
    vector s = multiply_add(g, g, load(p->squares + at, count));
    vector change = g / (square_root(s) + splat(step->eps));
    store(p->squares + at, s, count);
    store(w + column, multiply_add(splat(-step->lr), change, load(w + column, count)), count);
}

INLINE vector move_average(vector average, moving_average rates, vector latest)
{
    return multiply_add(splat(rates.kept), average, splat(rates.added) * latest);
}

INLINE void step_adam(int64_t column, int64_t count, const parameters *p,
                      const optimizer_step *step, int64_t start, float *w, const float *gradient)
{
    int64_t at = start + column;
    vector g = load(gradient + column, count);
    vector m = move_average(load(p->means + at, count), step->mean, g);
    vector v = move_average(load(p->squares + at, count), step->square, g * g);
    vector change = m / multiply_add(splat(step->root_scale), square_root(v), splat(step->eps));
    store(p->means + at, m, count);
    store(p->squares + at, v, count);
    store(w + column, multiply_add(splat(-step->lr), change, load(w + column, count)), count);
}

INLINE void step_row(int64_t dim, const parameters *p, const optimizer_step *step, int64_t row,
                     float *w, const float *gradient, const float *mean_square)
{
    float rate = step->lr;
    shrink_row(dim, step, w);
    switch (step->type) {
    case SB_OPTIMIZER_ADAGRAD:
        ACROSS_ROW(dim, step_adagrad, p, step, row * dim, w, gradient);
        return;
    case SB_OPTIMIZER_ADAM:
        ACROSS_ROW(dim, step_adam, p, step, row * dim, w, gradient);
        return;
    case SB_OPTIMIZER_ROWWISE_ADAGRAD:
        p->squares[row] += mean_square ? *mean_square : dot(dim, gradient, gradient) / (float)dim;
        rate /= sqrtf(p->squares[row]) + step->eps;
        break;
    case SB_OPTIMIZER_SGD:
        break;
    }
    ACROSS_ROW(dim, add_scaled, w, splat(-rate), gradient);
}

INLINE void prefetch_parameters(int64_t dim, const parameters *p, sb_optimizer_type type,
                                int64_t row)
{
    if (p->bf16) {
        prefetch_bytes(p->bf16 + row * dim, dim * (int64_t)sizeof *p->bf16);
    } else {
        prefetch_row(p->weights.data + row * dim, dim);
    }
    if (type == SB_OPTIMIZER_ROWWISE_ADAGRAD) {
        prefetch_line(p->squares + row);
    } else if (type != SB_OPTIMIZER_SGD) {
        prefetch_row(p->squares + row * dim, dim);
    }
    if (type == SB_OPTIMIZER_ADAM) {
        prefetch_row(p->means + row * dim, dim);
    }
}

/* An update fetches both rows and gradients, so wide ones fill the cache at half the distance. */
INLINE int64_t updates_ahead(int64_t dim)
{
    return dim <= LINE_FLOATS ? rows_ahead(dim) : rows_ahead(dim) / 2;
}

/* This many rows before its update, a row of several lines is prefetched again, from L2 into L1. */
enum { ROWS_TO_PROMOTE = 3 };

INLINE void promote_weights(int64_t dim, const parameters *p, int64_t row)
{
    if (p->bf16 || dim <= LINE_FLOATS) {
        return;
    }
    for (int64_t at = 0; at < min64(dim, TILE_FLOATS); at += LINE_FLOATS) {
        __builtin_prefetch(p->weights.data + row * dim + at, 1);
    }
}

/* The structs are passed by value, so that the compiler knows that no store aliases them. */
INLINE void update_listed_rows(int64_t dim, parameters p, optimizer_step step, row_gradients work)
{
    bag_source from = bag_source_of(work.base, 1, work.bags, updates_ahead(dim));
    range terms = {.end = work.bags.begin};
    for (int64_t i = 0; i < work.bags.count; i++) {
        int64_t ahead = min64(i + from.ahead, work.bags.count - 1);
        prefetch_parameters(dim, &p, step.type, work.rows[ahead]);
        promote_weights(dim, &p, work.rows[min64(i + ROWS_TO_PROMOTE, work.bags.count - 1)]);
        terms = (range){terms.end, work.bags.ends[i]};
        sum_bag(dim, work.sum, &from, terms);
        int64_t row = work.rows[i];
        float *w = p.bf16 ? work.sum + dim : p.weights.data + row * dim;
        if (p.bf16) {
            bf16_widen_all(w, p.bf16 + row * dim, dim);
        }
        step_row(dim, &p, &step, row, w, work.sum,
                 work.mean_squares ? work.mean_squares + i : NULL);
        if (p.bf16) {
            round_row(dim, &p, step.number, row, w);
        }
    }
}

/* The branches are identical, so that each is specialised on its condition. The second is the usual
 * update, which then makes no choice for each row. */
KERNEL void update_rows(const parameters *p, const optimizer_step *step, const row_gradients *work)
{
    const parameters table = *p;
    const optimizer_step constants = *step;
    const row_gradients copy = *work;
    if (copy.bags.weights) { // NOLINT(bugprone-branch-clone)
        SPECIALISE(update_listed_rows, table.weights.columns, table, constants, copy);
    } else if (constants.type == SB_OPTIMIZER_ROWWISE_ADAGRAD && !(constants.decay > 0) &&
               !table.bf16 && !copy.mean_squares) {
        SPECIALISE(update_listed_rows, table.weights.columns, table, constants, copy);
    } else {
        SPECIALISE(update_listed_rows, table.weights.columns, table, constants, copy);
    }
}

INLINE void square_listed_rows(int64_t dim, float *out, row_gradients work)
{
    bag_source from = bag_source_of(work.base, 1, work.bags, rows_ahead(dim));
    range terms = {.end = work.bags.begin};
    for (int64_t i = 0; i < work.bags.count; i++) {
        terms = (range){terms.end, work.bags.ends[i]};
        sum_bag(dim, work.sum, &from, terms);
        out[i] = dot(dim, work.sum, work.sum);
    }
}

KERNEL void square_rows(float *out, int64_t dim, const row_gradients *work)
{
    SPECIALISE(square_listed_rows, dim, out, *work);
}

KERNEL void update_all(const parameters *p, const optimizer_step *step, const float *gradient,
                       range rows)
{
    int64_t dim = p->weights.columns;
    optimizer_step constants = *step; /* a copy stays in registers across the stores */
    for (int64_t row = rows.begin; row < rows.end; row++) {
        step_row(dim, p, &constants, row, matrix_row(p->weights, row), gradient + row * dim, NULL);
    }
}
