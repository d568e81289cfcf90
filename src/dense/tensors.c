/* Declaring, starting and updating dense tensors. */
#include "dense/tensors.h"

#include <math.h>

#include "core/numbers.h"
#include "core/random.h"
#include "core/text.h"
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

sb_status tensors_allocate(arena *memory, tensor_list *list, sb_optimizer_type optimizer,
                           uint64_t seed, int64_t *budget)
{
    int64_t bytes = list->float_count * (int64_t)sizeof(float);
    for (const dense_tensor *t = list->first; t; t = t->next) {
        bytes += t->rows * optimizer_row_bytes(optimizer, t->columns);
    }
    if (bytes > *budget) {
        return REFUSE("needs %s on every rank, which has %s of memory; use narrower layers",
                      text_of_bytes((double)bytes).text, text_of_bytes((double)*budget).text);
    }
    *budget -= bytes;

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
        kernels->update_all(&t->parameters, step, t->gradient);
    }
}
