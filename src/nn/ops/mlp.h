/* A stack of linear layers with ReLU. */
#ifndef SB_NN_OPS_MLP_H
#define SB_NN_OPS_MLP_H

#include "nn/ops/linear.h"

/* The top MLP has no ReLU after its last layer. The two also name their tensors differently. */
typedef enum mlp_role { MLP_BOTTOM, MLP_TOP } mlp_role;

typedef struct mlp {
    mlp_role role;
    int64_t layer_count;
    linear layers[MAX_SIZE_ITEMS];
} mlp;

sb_status mlp_declare(arena *memory, tensor_list *tensors, mlp_role role, int64_t inputs,
                      size_list widths, mlp *m);
sb_status mlp_reserve(arena *memory, const mlp *m, lane *l);
void mlp_forward(const lane *l, const mlp *m, sb_matrix in, sb_matrix out);

/* Overwrites out.gradient as it goes. */
void mlp_backward(const lane *l, const mlp *m, activation in, activation out);

#endif
