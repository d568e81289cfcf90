/* The dense model: a bottom MLP, an interaction and a top MLP. Every rank has a whole copy, and
 * nothing here communicates.
 *
 *   zero -> model_declare -> model_allocate -> model_reserve -> forward passes
 *
 * A declared model has only shapes. An allocated one has weights. model_reserve comes again
 * whenever the number of samples changes. */
#ifndef SB_NN_MODEL_H
#define SB_NN_MODEL_H

#include "batch/batch.h"
#include "kernel/dense_load.h"
#include "nn/ops/interaction.h"
#include "nn/ops/mlp.h"

typedef struct model {
    tensor_list tensors;
    sb_optimizer optimizer;
    int64_t steps; /* updates so far */
    uint64_t dropout_stream;
    mlp bottom;
    const interaction_type *type;
    interaction interaction;
    mlp top;
    const kernel_set *kernels;
    team team;
    lane *lanes;           /* one for each thread */
    int64_t lane_count;    /* in use for the current batch */
    int64_t block_samples; /* at most */
    int64_t sample_work;   /* the time of one sample, in floats moved */
    activation inputs;     /* [bottom output, pooled vectors], of all samples */
    activation logits;
} model;

typedef struct model_request {
    const model_config *config; /* must outlive the model */
    const table_set *tables;
    int64_t dense_inputs;
    const sb_optimizer *optimizer;
} model_request;

/* Checks that the model suits the tables' dims and the dense inputs, and lays it out. Nothing large
 * is allocated. `m` starts as zero. */
sb_status model_declare(arena *memory, const model_request *request, model *m);

/* Declares a job's model in the arena. `*m` starts as NULL. */
sb_status model_of_job(arena *memory, const sb_job *job, int64_t dense_inputs, model **m);

/* The arithmetic and memory that a declared model needs on a rank. */
dense_load model_load(const model *m);

/* Allocates and initialises its weights. A forward also needs blas_prepare. */
sb_status model_allocate(arena *memory, model *m, const kernel_set *kernels, team threads,
                         uint64_t seed);

/* Sizes the activations for the next forward. */
sb_status model_reserve(arena *memory, model *m, int64_t sample_count);

/* The columns of the inputs where the tables write their output and read its gradient, in place. */
activation model_pooled(const model *m);

/* The forward pass, from the dense inputs and the pooled vectors to logits.value. */
void model_forward(const model *m, const samples *s);

/* Where a rank's samples are in the batch of all ranks. */
typedef struct batch_place {
    int64_t global_count;
    int64_t first_sample;
} batch_place;

/* The forward pass with dropout, and the backward pass from the mean loss over all ranks' samples
 * to the pooled vectors' gradient. Returns the gradients of all tensors, followed by this rank's
 * share of the loss. */
const float *model_forward_and_back(const model *m, const samples *s, batch_place place);

/* Takes an optimizer step with the gradients in tensors.sums. `lr_scale` multiplies the learning
 * rate. */
void model_update(model *m, double lr_scale);

#endif
