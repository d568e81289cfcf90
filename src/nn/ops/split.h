/* Divides a linear layer's inputs by domain, where that saves more than it costs. */
#ifndef SB_NN_OPS_SPLIT_H
#define SB_NN_OPS_SPLIT_H

#include "nn/program.h"

enum { MAX_PARTS = 8 };

/* With one part the layer stays whole. No part is empty. */
typedef struct split {
    int64_t part_count;
    const domain *domains[MAX_PARTS];
    uint8_t *part_of_input;
} split;

/* `whole` is the domain of the layer's output. The result depends on nothing but the batch. */
sb_status split_inputs(program *p, value_list inputs, const domain *whole, split *s);

#endif
