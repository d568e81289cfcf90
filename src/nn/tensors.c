/* Declares, initialises and updates the dense model's tensors. */
#include "nn/tensors.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "base/random.h"
#include "job/optimizer.h"

/* One all-reduce carries all gradients, and MPI counts in ints. */
enum { MAX_DENSE_FLOATS = INT32_MAX - 1 };

/* The time of one weight's update, in floats moved. */
enum { WEIGHT_WORK = 4 };

sb_status tensors_declare(arena *memory, tensor_list *list, dense_tensor description,
                          dense_tensor **declared)
{
    if (description.columns > (MAX_DENSE_FLOATS - list->float_count) / description.rows) {
        return REFUSE("has more than %d weights; use narrower layers", MAX_DENSE_FLOATS);
    }
    *declared = NULL;
    SB_TRY(RESERVE(memory, *declared, 1));
    **declared = description;
    (*declared)->share = (range){0, description.rows};
    (*declared)->offset = list->float_count;
    *(list->last ? &list->last->next : &list->first) = *declared;
    list->last = *declared;
    list->float_count += description.fixed ? 0 : description.rows * description.columns;
    return SB_OK;
}

static float starting_weight(const dense_tensor *t, uint64_t stream, uint64_t index)
{
    switch (t->start) {
    case START_LINEAR:
        return random_within(stream, index, 1 / sqrt((double)t->fan_in));
    case START_XAVIER_NORMAL:
        return (float)(random_normal(stream, index) * sqrt(2 / (double)(t->rows + t->columns)));
    default:
        return 0;
    }
}

static void initialise(const dense_tensor *t, uint64_t seed)
{
    uint64_t stream = random_stream(random_stream(seed, "layers"), t->name);
    for (int64_t i = 0; i < t->rows * t->columns; i++) {
        t->weights.data[i] = t->fixed ? t->fixed[i] : starting_weight(t, stream, (uint64_t)i);
    }
}

double tensors_state_bytes(const tensor_list *list, sb_optimizer_type optimizer)
{
    int64_t floats = 0;
    for (const dense_tensor *t = list->first; t; t = t->next) {
        optimizer_state state = optimizer_state_of(optimizer, t->columns);
        floats += t->rows * (state.means + state.squares);
    }
    return (double)floats * sizeof(float);
}

int64_t tensors_middle(const tensor_list *list)
{
    int64_t middle = list->float_count / 2;
    int64_t nearest = 0;
    for (const dense_tensor *t = list->first; t; t = t->next) {
        if (t->dimensions == 2 && llabs(t->offset - middle) < llabs(nearest - middle)) {
            nearest = t->offset;
        }
    }
    return nearest;
}

int64_t tensors_row_start(const tensor_list *list, int64_t offset)
{
    int64_t start = 0;
    for (const dense_tensor *t = list->first; t && t->offset <= offset; t = t->next) {
        start = offset - (offset - t->offset) % t->columns;
    }
    return start;
}

/* The number of a tensor's rows that lie before an offset. */
static int64_t rows_before(const dense_tensor *t, int64_t offset)
{
    return min64(max64(offset - t->offset, 0) / t->columns, t->rows);
}

void tensors_share(const tensor_list *list, range floats, range own)
{
    for (dense_tensor *t = list->first; t; t = t->next) {
        if (!t->fixed && t->offset >= floats.begin && t->offset < floats.end) {
            t->share = (range){rows_before(t, own.begin), rows_before(t, own.end)};
            t->is_shared = true;
        }
    }
}

static sb_status allocate(arena *memory, const tensor_list *list, sb_optimizer_type optimizer,
                          dense_tensor *t)
{
    optimizer_state state = optimizer_state_of(optimizer, t->columns);
    int64_t rows = range_size(t->share);
    t->weights = matrix_of(t->fixed ? NULL : list->weights + t->offset, t->rows, t->columns);
    SB_TRY(t->fixed ? RESERVE(memory, t->weights.data, t->rows * t->columns) : SB_OK);
    t->of_share.weights = matrix_of(matrix_row(t->weights, t->share.begin), rows, t->columns);
    SB_TRY(RESERVE(memory, t->of_share.means, rows * state.means));
    return RESERVE(memory, t->of_share.squares, rows * state.squares);
}

sb_status tensors_allocate(arena *memory, tensor_list *list, sb_optimizer_type optimizer,
                           uint64_t seed)
{
    SB_TRY(RESERVE(memory, list->weights, list->float_count));
    for (dense_tensor *t = list->first; t; t = t->next) {
        SB_TRY(allocate(memory, list, optimizer, t));
        initialise(t, seed);
    }
    return SB_OK;
}

/* Where a tensor's share lies in an array of all gradients. */
static range floats_of_share(const dense_tensor *t)
{
    return t->fixed ? (range){0, 0}
                    : (range){t->offset + t->share.begin * t->columns,
                              t->offset + t->share.end * t->columns};
}

double tensors_square_gradients(const tensor_list *list, const float *sums)
{
    double squares = 0;
    for (const dense_tensor *t = list->first; t; t = t->next) {
        range floats = floats_of_share(t);
#pragma omp simd reduction(+ : squares)
        for (int64_t i = floats.begin; i < floats.end; i++) {
            squares += (double)sums[i] * sums[i];
        }
    }
    return squares;
}

void tensors_scale_gradients(const tensor_list *list, float *sums, float scale)
{
    for (const dense_tensor *t = list->first; t; t = t->next) {
        range floats = floats_of_share(t);
        for (int64_t i = floats.begin; i < floats.end; i++) {
            sums[i] *= scale;
        }
    }
}

typedef struct tensor_update {
    const kernel_set *kernels;
    const optimizer_step *step;
    const dense_tensor *tensor;
    const float *sums;
} tensor_update;

static int64_t work_to_update(const void *subject, int64_t item)
{
    (void)item;
    const dense_tensor *t = ((const tensor_update *)subject)->tensor;
    return range_size(floats_of_share(t)) * WEIGHT_WORK;
}

static void update_rows(const void *subject, task t)
{
    const tensor_update *u = subject;
    u->kernels->update_all(&u->tensor->of_share, u->step,
                           u->sums + floats_of_share(u->tensor).begin,
                           task_range(t, range_size(u->tensor->share)));
}

void tensors_update(const tensor_list *list, team threads, const kernel_set *kernels,
                    const optimizer_step *step, const float *sums)
{
    for (const dense_tensor *t = list->first; t; t = t->next) {
        tensor_update update = {kernels, step, t, sums};
        team_run(threads, (task_list){update_rows, work_to_update, &update, .item_count = 1,
                                      .splits_items = true});
    }
}

static size_t weight_bytes(const dense_tensor *t)
{
    return (size_t)(t->rows * t->columns) * sizeof(float);
}

sb_status tensors_allocate_averages(arena *memory, const tensor_list *list)
{
    for (dense_tensor *t = list->first; t; t = t->next) {
        SB_TRY(RESERVE(memory, t->average, t->rows * t->columns));
        memcpy(t->average, t->weights.data, weight_bytes(t));
    }
    return SB_OK;
}

typedef struct average_update {
    const dense_tensor *tensor;
    float rate;
} average_update;

static int64_t work_to_average(const void *subject, int64_t item)
{
    (void)item;
    const dense_tensor *t = ((const average_update *)subject)->tensor;
    return t->rows * t->columns;
}

static void average_share(const void *subject, task t)
{
    const average_update *u = subject;
    range share = task_range(t, u->tensor->rows * u->tensor->columns);
    const float *weights = u->tensor->weights.data;
    float *average = u->tensor->average;
    float rate = u->rate;
#pragma omp simd
    for (int64_t i = share.begin; i < share.end; i++) {
        average[i] += rate * (weights[i] - average[i]);
    }
}

void tensors_update_averages(const tensor_list *list, team threads, float rate)
{
    for (const dense_tensor *t = list->first; t && t->average; t = t->next) {
        team_run(threads, (task_list){average_share, work_to_average, &(average_update){t, rate},
                                      .item_count = 1, .splits_items = true});
    }
}

void tensors_return_to_averages(const tensor_list *list)
{
    for (const dense_tensor *t = list->first; t && t->average; t = t->next) {
        memcpy(t->weights.data, t->average, weight_bytes(t));
    }
}
