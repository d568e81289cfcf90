/* Declares, initialises and updates the dense model's tensors. */
#include "nn/tensors.h"

#include <math.h>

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
        t->parameters.weights.data[i] =
            t->fixed ? t->fixed[i] : starting_weight(t, stream, (uint64_t)i);
    }
}

double tensors_bytes(const tensor_list *list, sb_optimizer_type optimizer)
{
    int64_t bytes = list->float_count * (int64_t)sizeof(float);
    for (const dense_tensor *t = list->first; t; t = t->next) {
        bytes += t->rows * optimizer_row_bytes(optimizer, SB_FP32, t->columns);
    }
    return (double)bytes;
}

sb_status tensors_allocate(arena *memory, tensor_list *list, sb_optimizer_type optimizer,
                           uint64_t seed)
{
    SB_TRY(RESERVE(memory, list->sums, list->float_count + 1));
    for (dense_tensor *t = list->first; t; t = t->next) {
        SB_TRY(parameters_create(memory, optimizer, SB_FP32, t->rows, t->columns, &t->parameters));
        initialise(t, seed);
    }
    return SB_OK;
}

void tensors_clip(const tensor_list *list, double most_norm)
{
    double squares = 0;
#pragma omp simd reduction(+ : squares)
    for (int64_t i = 0; i < list->float_count; i++) {
        squares += (double)list->sums[i] * list->sums[i];
    }
    float scale = (float)(most_norm / sqrt(squares));
    if (scale < 1) {
        for (int64_t i = 0; i < list->float_count; i++) {
            list->sums[i] *= scale;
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
    return t->rows * t->columns * WEIGHT_WORK;
}

static void update_rows(const void *subject, task t)
{
    const tensor_update *u = subject;
    u->kernels->update_all(&u->tensor->parameters, u->step, u->sums + u->tensor->offset,
                           task_range(t, u->tensor->rows));
}

void tensors_update(const tensor_list *list, team threads, const kernel_set *kernels,
                    const optimizer_step *step)
{
    for (const dense_tensor *t = list->first; t; t = t->next) {
        tensor_update update = {kernels, step, t, list->sums};
        if (!t->fixed) {
            team_run(threads, (task_list){update_rows, work_to_update, &update, .item_count = 1,
                                          .splits_items = true});
        }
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
        memcpy(t->average, t->parameters.weights.data, weight_bytes(t));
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
    const float *weights = u->tensor->parameters.weights.data;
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
        memcpy(t->parameters.weights.data, t->average, weight_bytes(t));
    }
}
