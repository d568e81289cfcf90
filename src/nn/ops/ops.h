/* The operations. Each has a file in this folder, and here the call that adds it to a graph. */
#ifndef SB_NN_OPS_OPS_H
#define SB_NN_OPS_OPS_H

#include "nn/graph.h"

/* The next of the tables' features. */
sb_status add_feature(graph *g, int64_t dim, node_list *output);

sb_status add_dense_columns(graph *g, range columns, node_list *output);

/* The inputs as one vector, for several nodes to read. */
sb_status add_join(graph *g, node_list inputs, node_list *output);

typedef struct linear_layer {
    dense_tensor *weight; /* [outputs, inputs] */
    dense_tensor *bias;   /* or NULL */
    bool relu;
    bool is_hidden; /* its output may be kept in the precision of the products */
} linear_layer;

sb_status add_linear(graph *g, linear_layer layer, node_list inputs, node_list *output);

/* It works in place, so nothing else may read its input, which is a linear layer's output. */
sb_status add_dropout(graph *g, double rate, node_list input, node_list *output);

/* The dot products of all pairs among two or more inputs of one width. */
sb_status add_dot(graph *g, node_list inputs, node_list *output);

/* x0 * gate + x, for one node each. The gate is a linear layer's output, and nothing else reads it.
 * x is x0, or the output of the add_cross before, which only this node and its gate read. */
sb_status add_cross(graph *g, node_list x0, node_list gate, node_list x, node_list *output);

/* The sum of experts of one width, each times its share of the gate's softmax. The gate is a linear
 * layer's output with a column for each expert, and nothing else reads it. */
sb_status add_mix(graph *g, node_list gate, node_list experts, node_list *output);

/* The last node: the weighted sum of the labels' losses. `label_weights` must outlive the graph. */
sb_status add_loss(graph *g, node_list logits, const double *label_weights);

#endif
