/* An interaction is the part of a model between [bottom output, pooled vectors] and the top MLP. */
#ifndef SB_NN_OPS_INTERACTION_H
#define SB_NN_OPS_INTERACTION_H

#include "job/job.h"
#include "job/tables.h"
#include "nn/ops/linear.h"

typedef struct cross_layer {
    linear down; /* V, with no weight at full rank */
    linear up;   /* W and b */
} cross_layer;

typedef struct interaction {
    const model_config *config;
    int64_t bottom_width;
    int64_t input_width;
    int64_t output_width;
    int64_t dim;        /* dlrm */
    cross_layer *cross; /* dcn */
} interaction;

typedef struct interaction_type {
    /* Checks that the tables suit the model, declares its tensors, and sets output_width. */
    sb_status (*declare)(arena *memory, tensor_list *tensors, const table_set *tables,
                         interaction *x);
    sb_status (*reserve)(arena *memory, const interaction *x, lane *l);
    void (*forward)(const lane *l, const interaction *x, sb_matrix in, sb_matrix out);
    /* Sets in.gradient, and may overwrite out.gradient. */
    void (*backward)(const lane *l, const interaction *x, activation in, activation out);
} interaction_type;

extern const interaction_type DOT_INTERACTION;
extern const interaction_type CROSS_INTERACTION;

#endif
