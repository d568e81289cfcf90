/* A mixture of experts with a gate for each reader (MMoE). */
#ifndef SB_NN_BLOCKS_EXPERTS_H
#define SB_NN_BLOCKS_EXPERTS_H

#include "job/job.h"
#include "nn/graph.h"

/* `*experts` gets the output of each expert. Its tensors are called experts.NAME.EXPERT.LAYER.KIND,
 * since under "blocks." they could also be those of a block called NAME.EXPERT. */
sb_status add_experts(graph *g, const block_config *config, node_list inputs, node_list *experts);

/* A block or a head, while its inputs are gathered. */
typedef struct input_reader {
    const char *prefix; /* of its tensors' names */
    node_list inputs;
    int64_t gate_count;
} input_reader;

/* Gives the reader its next gate, on the experts' own inputs, and their mix as its next input. The
 * gate's tensors are the reader's, with "gate0" and so on in the place of a layer's number. */
sb_status read_experts(graph *g, node_list inputs, node_list experts, input_reader *reader);

#endif
