/* The dense model's named weights, with their gradients in one array for one all-reduce. */
#ifndef SB_NN_TENSORS_H
#define SB_NN_TENSORS_H

#include "base/team.h"
#include "kernel/kernels.h"
#include "nn/products/choose.h"

/* A tensor's initial values: zero, as in PyTorch's linear layers, or as in TorchRec's cross
 * layers. */
typedef enum tensor_start { START_ZERO, START_LINEAR, START_XAVIER_NORMAL } tensor_start;

typedef struct dense_tensor {
    const char *name; /* as in TorchRec's state_dict */
    int dimensions;   /* 1 for a bias, which is stored as a column */
    int64_t rows;
    int64_t columns;
    tensor_start start;
    int64_t fan_in;     /* for START_LINEAR */
    const float *fixed; /* if it is not trained: its start. It then has no gradient and no offset */
    parameters parameters;
    float *average; /* of the weights over the latest steps, or NULL */
    int64_t offset; /* in an array of all gradients */
    struct dense_tensor *next;
} dense_tensor;

static inline dense_tensor dense_matrix(int64_t rows, int64_t columns, tensor_start start)
{
    return (dense_tensor){.dimensions = 2, .rows = rows, .columns = columns, .start = start};
}

static inline dense_tensor dense_vector(int64_t rows, tensor_start start)
{
    return (dense_tensor){.dimensions = 1, .rows = rows, .columns = 1, .start = start};
}

/* Training steps use the latest weights. Scores use their average, if there is one. */
static inline sb_matrix tensor_weights(const dense_tensor *t, model_use use)
{
    return use == FOR_SCORES && t->average ? matrix_of(t->average, t->rows, t->columns)
                                           : t->parameters.weights;
}

typedef struct tensor_list {
    dense_tensor *first;
    dense_tensor *last;
    int64_t float_count;
    float *sums; /* all gradients summed over the ranks, followed by the loss */
} tensor_list;

/* Adds a copy of the description. Nothing large is allocated before tensors_allocate. */
sb_status tensors_declare(arena *memory, tensor_list *list, dense_tensor description,
                          dense_tensor **declared);

/* The bytes of the tensors' weights, optimizer state and summed gradients. */
double tensors_bytes(const tensor_list *list, sb_optimizer_type optimizer);

/* Allocates and initialises the declared tensors. */
sb_status tensors_allocate(arena *memory, tensor_list *list, sb_optimizer_type optimizer,
                           uint64_t seed);

/* Clips the summed gradients to this Euclidean norm. */
void tensors_clip(const tensor_list *list, double most_norm);

/* Takes an optimizer step with the summed gradients. */
void tensors_update(const tensor_list *list, team threads, const kernel_set *kernels,
                    const optimizer_step *step);

/* Gives each allocated tensor an average, which starts as its weights. */
sb_status tensors_allocate_averages(arena *memory, const tensor_list *list);

/* Moves each average by this fraction of the way to its weights. */
void tensors_update_averages(const tensor_list *list, team threads, float rate);

/* Sets the weights to their averages, if they have any. */
void tensors_return_to_averages(const tensor_list *list);

#endif
