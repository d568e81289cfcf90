/* Declaring, starting and updating dense tensors. */
#include "dense/tensors.h"

#include <math.h>

#include "core/numbers.h"
#include "core/random.h"
#include "job/optimizer.h"

/* One all-reduce carries all gradients, and MPI counts in ints. */
enum { MAX_DENSE_FLOATS = INT32_MAX - 1 };

sb_status tensors_declare(arena *memory, tensor_list *list, dense_tensor description,
                          dense_tensor **declared)
{
    if (description.columns > (MAX_DENSE_FLOATS - list->float_count) / description.rows) {
        return REFUSE("has more than %d weights; use narrower layers", MAX_DENSE_FLOATS);
    }
    *declared = NULL;
    SB_TRY(RESERVE(memory, *declared, 1));
    **declared = description;
    *(list->last ? &list->last->next : &list->first) = *declared;
    list->last = *declared;
    list->float_count += description.rows * description.columns;
    return SB_OK;
}

static void initialise(const dense_tensor *t, uint64_t seed)
{
    uint64_t key = random_key(random_key(seed, "layers"), t->name);
    float *weights = t->parameters.weights.data;
    for (uint64_t i = 0; t->start != START_ZERO && i < (uint64_t)(t->rows * t->columns); i++) {
        weights[i] =
            t->start == START_LINEAR
                ? random_within(key, i, 1 / sqrt((double)t->fan_in))
                : (float)(random_normal(key, i) * sqrt(2 / (double)(t->rows + t->columns)));
    }
}

double tensors_bytes(const tensor_list *list, sb_optimizer_type optimizer)
{
    int64_t bytes = 2 * list->float_count * (int64_t)sizeof(float);
    for (const dense_tensor *t = list->first; t; t = t->next) {
        bytes += t->rows * optimizer_row_bytes(optimizer, t->columns);
    }
    return (double)bytes;
}

sb_status tensors_allocate(arena *memory, tensor_list *list, sb_optimizer_type optimizer,
                           uint64_t seed)
{
    SB_TRY(RESERVE(memory, list->sums, list->float_count + 1));
    SB_TRY(RESERVE(memory, list->gradients, list->float_count + 1));
    float *gradient = list->gradients;
    for (dense_tensor *t = list->first; t; t = t->next) {
        SB_TRY(parameters_create(memory, optimizer, t->rows, t->columns, &t->parameters));
        initialise(t, seed);
        t->gradient = gradient;
        gradient += t->rows * t->columns;
    }
    return SB_OK;
}

void tensors_update(const tensor_list *list, const kernel_set *kernels, const optimizer_step *step)
{
    for (const dense_tensor *t = list->first; t; t = t->next) {
        kernels->update_all(&t->parameters, step, list->sums + (t->gradient - list->gradients));
    }
}
