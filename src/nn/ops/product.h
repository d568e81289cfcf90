/* The instruction that multiplies by weights: a whole linear layer, or one part of it. */
#ifndef SB_NN_OPS_PRODUCT_H
#define SB_NN_OPS_PRODUCT_H

#include "nn/program.h"

/* Weights [outputs, inputs], packed for both ways. It starts as zero. */
typedef struct packed_weights {
    const product_backend *products;
    packed_factor forward;
    packed_factor backward;
} packed_weights;

/* Packs for the pass's back end, and for the way back if the pass goes back. `bias` may be NULL. */
sb_status weights_pack(program *p, sb_matrix weights, const float *bias, packed_weights *to);

/* For arena_defer. */
void weights_release(void *packed);

static inline bool columns_are_all(column_list columns, int64_t count)
{
    return range_size(columns.items[0]) == count;
}

typedef enum copy_direction { INTO_PART, INTO_WHOLE } copy_direction;

/* Copies between some columns of `whole`, and all of `part`. */
void columns_copy(sb_matrix whole, sb_matrix part, column_list columns, copy_direction way);

typedef struct product {
    const packed_weights *packed;
    const dense_tensor *weight;
    const dense_tensor *bias; /* or NULL */
    column_list columns;      /* of the weights, that it reads */
    bool relu;
} product;

/* output = input x weights' + bias, for an input that program_join gave in the operands' type. */
sb_status program_product(program *p, product description, value *input, value *output);

#endif
