/* The names that the inputs of blocks and heads may have, and the nodes that each stands for. */
#ifndef SB_NN_BLOCKS_SCOPE_H
#define SB_NN_BLOCKS_SCOPE_H

#include "nn/blocks/experts.h"
#include "nn/blocks/sources.h"

typedef struct meaning {
    node_list nodes;
    node_list gate_inputs; /* if the nodes are experts, which each reader mixes */
    /* These two add to the nodes when they are first read as an input. */
    node_list unpooled;
    range dense_columns;
    bool has_all_nodes;
    bool is_read;
} meaning;

typedef struct scope {
    arena *memory;
    graph *graph;
    const graph_source *source;
    dictionary names;
    meaning *meanings; /* of each name */
} scope;

/* Starts with the features and the dense inputs. */
sb_status scope_init(arena *memory, graph *g, const graph_source *source, scope *s);

sb_status scope_define(scope *s, const char *name, node_list nodes);

sb_status scope_define_experts(scope *s, const char *name, node_list experts, node_list inputs);

/* Appends the nodes of a name to the reader's inputs. */
sb_status scope_read(scope *s, const char *name, input_reader *reader);

/* Appends the unpooled features of a name. */
sb_status scope_read_key(scope *s, const char *name, node_list *nodes);

/* Adds a warning, in the graph's memory, if a feature or a dense column was never read. */
sb_status scope_warn_of_unread(const scope *s, name_list *warnings);

#endif
