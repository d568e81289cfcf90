/* The dense model: a graph with its weights and their optimizer. Every rank has all weights, and
 * nothing here communicates.
 *
 *   model_of_job -> model_allocate -> executors (executor.h) and model_update, in turns
 *
 * At first a model has only shapes. An allocated one has weights. */
#ifndef SB_NN_MODEL_H
#define SB_NN_MODEL_H

#include "job/job.h"
#include "kernel/dense_load.h"
#include "nn/graph.h"
#include "nn/products/choose.h"

typedef struct model {
    const model_config *config;
    graph graph;
    name_list warnings;
    int64_t most_groups;     /* of a domain in one lane */
    int64_t most_kept_pairs; /* for the way back, likewise */
    sb_optimizer optimizer;
    double averaging;    /* the job's */
    dense_update update; /* this and the next, likewise */
    sb_dtype wire_dtype;
    int64_t steps; /* updates so far */
    uint64_t dropout_stream;
    const kernel_set *kernels;
    const product_backend *products[2]; /* for each model_use */
    model_use packed_for;               /* this and the next are executor_pack's */
    int64_t packing;                    /* counts its calls */
} model;

/* Checks that a job's model suits its tables' dims and the dense inputs, and lays it out. Nothing
 * large is allocated. The job must outlive the model. `*m` starts as NULL. */
sb_status model_of_job(arena *memory, const sb_job *job, int64_t dense_inputs, model **m);

/* The arithmetic and memory that the model needs on a rank, with no groups. */
dense_load model_load(const model *m);

/* Allocates and initialises its weights. */
sb_status model_allocate(arena *memory, model *m, const kernel_set *kernels, uint64_t seed);

/* Takes an optimizer step on the tensors' shares, with the gradients' sums. `lr_scale` multiplies
 * the learning rate. */
void model_update(model *m, team threads, const float *sums, double lr_scale);

/* Makes a model that is being trained keep an average of its weights, if its job asks. */
sb_status model_keep_average(arena *memory, const model *m);

/* Adds the weights of a run's step, counted from 1, to that average if there is one. Step k of n
 * weighs about (k / n)^(1 / averaging - 1) as much as the last, so the average covers roughly that
 * fraction of a run of any length. */
void model_average(const model *m, team threads, int64_t step);

/* The most rows that an instruction works on at once. With more, a block's values would not stay in
 * cache; with fewer, each weight's gradient would be read and written more often. */
enum { USUAL_BLOCK_ROWS = 512 };

#endif
