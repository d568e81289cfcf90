/* The dense model: a bottom MLP, an interaction and a top MLP. Every rank has a whole copy, and
 * nothing here communicates. */
#ifndef SB_DENSE_MODEL_H
#define SB_DENSE_MODEL_H

#include "dense/interaction.h"
#include "dense/mlp.h"

typedef struct model {
    tensor_list tensors;
    sb_optimizer optimizer;
    int64_t steps; /* updates so far */
    mlp bottom;
    const interaction_type *type;
    interaction interaction;
    mlp top;
    activation inputs; /* [bottom output, pooled vectors] */
    activation mixed;  /* what the top MLP reads */
    activation logits;
} model;

typedef struct model_request {
    const model_config *config; /* must outlive the model */
    const table_set *tables;
    int64_t dense_inputs;
    const sb_optimizer *optimizer;
    uint64_t seed;
    const kernel_set *kernels;
    int64_t sample_count; /* on one rank in a step, for the budget */
} model_request;

/* Whether the model suits the tables' dims and the dense inputs. Reads no more of the request. */
sb_status model_check(const model_request *request);

/* `m` starts as zero. Takes the bytes of the model and its activations out of `*budget`. */
sb_status model_init(arena *memory, const model_request *request, int64_t *budget, model *m);

/* Sizes the activations for the next forward. */
sb_status model_reserve(arena *memory, model *m, int64_t sample_count);

/* Where the tables write their output, and find its gradient, with no copy between. */
activation model_pooled(const model *m);

/* From the dense inputs and the pooled vectors to logits.value. */
void model_forward(const model *m, sb_matrix dense);

/* From logits.gradient to the gradients of the tensors and of the pooled vectors. */
void model_backward(const model *m, sb_matrix dense);

void model_update(model *m);

#endif
