/* The operations. Each has a file in this folder, and here the call that adds it to a graph. */
#ifndef SB_NN_OPS_OPS_H
#define SB_NN_OPS_OPS_H

#include "nn/graph.h"

/* The next of the tables' features. */
sb_status add_feature(graph *g, int64_t dim, bool is_unpooled, node_list *output);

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

typedef struct attention_inputs {
    node_list query;
    node_list keys; /* unpooled features, together as wide as the query */
    /* For messages. They last as long as the graph. */
    const char *const *key_names;
    const char *block_name;
} attention_inputs;

/* A linear layer with ReLU on [query, key, query - key, query * key], for each pair of a query and
 * an id. Only linear layers may follow it, up to an add_weighted_sum of the same keys. */
sb_status add_pair_layer(graph *g, linear_layer layer, attention_inputs inputs, node_list *output);

/* The sum over a bag of its keys, each times the score of its pair, or the softmax of those. */
sb_status add_weighted_sum(graph *g, node_list scores, node_list keys, bool softmax,
                           node_list *output);

/* The sum or the mean over a bag of one unpooled feature. */
sb_status add_pooling(graph *g, node_list feature, bool is_mean, node_list *output);

#endif
