/* Stacks of layers, from which presets and written-out graphs are both built. */
#ifndef SB_NN_BLOCKS_LAYERS_H
#define SB_NN_BLOCKS_LAYERS_H

#include "job/schema.h"
#include "nn/ops/ops.h"

/* A layer's tensor is called `prefix`, `before`, the layer's number, and `after`. */
typedef struct name_pattern {
    const char *before;
    const char *after;
} name_pattern;

typedef struct layer_names {
    const char *prefix;
    name_pattern weight;
    name_pattern bias;
    name_pattern down; /* the V of a cross layer at low rank */
} layer_names;

/* Linear layers with ReLU, and then dropout unless its rate is 0. With no widths, the output is the
 * inputs. */
sb_status add_mlp(graph *g, const layer_names *names, size_list widths, double dropout,
                  node_list inputs, node_list *output);

/* A linear layer with no ReLU. Its tensors have the number `layer`. */
sb_status add_logits(graph *g, const layer_names *names, int64_t layer, int64_t count,
                     node_list inputs, node_list *output);

/* x <- x0 * (W (V x) + b) + x, from x = x0 = the inputs. At rank 0 there is no V. */
sb_status add_cross_layers(graph *g, const layer_names *names, int64_t layer_count, int64_t rank,
                           node_list inputs, node_list *output);

/* The sum of a bag's keys, each times the score that an MLP gives it with the query (DIN). */
sb_status add_attention(graph *g, const layer_names *names, size_list widths, bool softmax,
                        attention_inputs inputs, node_list *output);

#endif
