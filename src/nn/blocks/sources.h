/* The two ways in which a job describes a graph. */
#ifndef SB_NN_BLOCKS_SOURCES_H
#define SB_NN_BLOCKS_SOURCES_H

#include "job/dense.h"
#include "job/tables.h"
#include "nn/graph.h"

typedef struct graph_source {
    const model_config *config;
    const table_set *tables;
    node_list features; /* a node for each of the tables' features */
    int64_t dense_inputs;
    dense_columns dense_columns; /* that give those, or none if they have no names */
} graph_source;

/* Both add all that lies between the features and the logits. Their errors name a line. */

/* dlrm or dcn. */
sb_status add_preset(graph *g, const graph_source *from, node_list *logits);

/* `type: graph`. Adds warnings of likely mistakes, such as inputs that nothing reads. */
sb_status add_blocks(graph *g, const graph_source *from, node_list *logits, name_list *warnings);

#endif
