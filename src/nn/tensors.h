/* The dense model's named weights, which lie in one array, as their gradients do. */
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
    sb_matrix weights;
    range share;    /* the rows that this rank updates */
    bool is_shared; /* other ranks update the others; or else each rank has all rows as its share */
    parameters of_share; /* those rows' weights, and their optimizer state */
    float *average;      /* of the weights over the latest steps, or NULL */
    int64_t offset;      /* in an array of all weights, or of all gradients */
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
                                           : t->weights;
}

typedef struct tensor_list {
    dense_tensor *first;
    dense_tensor *last;
    int64_t float_count;
    float *weights; /* of all that are trained */
} tensor_list;

/* Adds a copy of the description. Nothing large is allocated before tensors_allocate. */
sb_status tensors_declare(arena *memory, tensor_list *list, dense_tensor description,
                          dense_tensor **declared);

/* The bytes of all the tensors' optimizer state. */
double tensors_state_bytes(const tensor_list *list, sb_optimizer_type optimizer);

/* The offset of the matrix that starts nearest to the middle of all weights. */
int64_t tensors_middle(const tensor_list *list);

/* Where the row that has this offset starts. */
int64_t tensors_row_start(const tensor_list *list, int64_t offset);

/* Before they are allocated. Of the tensors that lie in `floats`, this rank will update only `own`,
 * which is whole rows. */
void tensors_share(const tensor_list *list, range floats, range own);

/* Allocates and initialises the declared tensors. */
sb_status tensors_allocate(arena *memory, tensor_list *list, sb_optimizer_type optimizer,
                           uint64_t seed);

/* These three read the summed gradients of the tensors' shares, from an array of all gradients. */
double tensors_square_gradients(const tensor_list *list, const float *sums);
void tensors_scale_gradients(const tensor_list *list, float *sums, float scale);
void tensors_update(const tensor_list *list, team threads, const kernel_set *kernels,
                    const optimizer_step *step, const float *sums);

/* Gives each allocated tensor an average, which starts as its weights. */
sb_status tensors_allocate_averages(arena *memory, const tensor_list *list);

/* Moves each average by this fraction of the way to its weights. */
void tensors_update_averages(const tensor_list *list, team threads, float rate);

/* Sets the weights to their averages, if they have any. */
void tensors_return_to_averages(const tensor_list *list);

#endif
