/* A dense model as a graph: what is computed from what, for one sample. It says nothing of batches,
 * buffers or precision, which a program (program.h) settles for each batch. */
#ifndef SB_NN_GRAPH_H
#define SB_NN_GRAPH_H

#include "kernel/dense_load.h"
#include "nn/tensors.h"

typedef struct operation operation;
typedef struct node node;

/* Vectors side by side. They are not joined, so that a reader can take each where it lies. */
typedef struct node_list {
    const node **items;
    int64_t count;
    int64_t width;    /* of all together */
    bool shares_join; /* with an earlier layer, whose floats include it */
} node_list;

struct node {
    const operation *operation;
    node_list inputs;
    int64_t width;
    void *settings; /* the operation's */
    /* For the planner, for each sample: the floats of its buffers, and its multiplications other
     * than by weights. */
    int64_t floats;
    int64_t products;
    int64_t split_weights; /* those that groups may divide into parts */
    int64_t number;
    bool is_unpooled;   /* a feature with a vector for each id */
    bool gives_slices;  /* it may, unless it is read whole */
    bool reads_slices;  /* it takes an input in slices (program.h) as well as whole */
    bool is_read_whole; /* by a node that does not */
};

/* Zero but for `memory` is empty. A node comes after its inputs. The first nodes are the tables'
 * features, in their order, and the last is the loss. */
typedef struct graph {
    arena *memory;
    node **nodes;
    int64_t node_count;
    int64_t feature_count;
    int64_t dropout_count;
    int64_t expert_layers; /* this and the next count those of all experts and gates */
    int64_t expert_inputs;
    key_load *key_loads; /* for each feature, or NULL without attention */
    int64_t pair_floats; /* that all attention keeps for a pair */
    tensor_list tensors;
} graph;

/* Adds a copy of the description and of its settings. `*output` then lists just that node. */
sb_status graph_add(graph *g, node description, size_t settings_bytes, node_list *output);

/* `to` starts as zero. */
sb_status nodes_append(arena *memory, node_list *to, node_list added);

#endif
