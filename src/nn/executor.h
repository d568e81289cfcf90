/* Runs a model on batches, for training, evaluation and the scorer alike.
 *
 * The samples are divided among the threads by their work. Each thread's share is a lane, with a
 * program of its own: it finds its own groups, and has its own gradients, as a rank does. */
#ifndef SB_NN_EXECUTOR_H
#define SB_NN_EXECUTOR_H

#include "batch/batch.h"
#include "nn/division.h"
#include "nn/model.h"

typedef struct executor_options {
    team team;
    bool finds_groups;
    bool scores_rows_alike; /* equal samples get equal scores in any batch, at some cost in speed */
    double clip_pooled;     /* 0 for none */
    int64_t block_rows;     /* 0 for USUAL_BLOCK_ROWS */
    float *gradients;       /* to train: room for those of all tensors, and then for the loss */
} executor_options;

typedef struct executor {
    arena *memory;
    const model *model;
    executor_options options;
    struct program *lanes; /* one for each thread */
    sb_status *statuses;   /* of each, while they run */
    division division;     /* this and the rest are of the latest batch */
    struct pass *pass;
    range awaited; /* the gradients that the lanes are completing, or last completed */
    sb_matrix logits;
} executor;

/* The model is allocated. Its products also need blas_prepare. Several executors may use one model
 * at once. */
sb_status executor_init(arena *memory, const model *m, executor_options options, executor *e);

/* Packs the weights of the executor's model, for it and for all others. It must come between any
 * change to the weights and the next pass, and when the use changes. */
sb_status executor_pack(executor *e, model *m, model_use use);

/* The forward pass, from the dense inputs and the features' vectors to `logits`. */
sb_status executor_forward(executor *e, const samples *s, const feature_rows *features);

/* The forward pass with dropout, and the backward pass from the mean loss over all ranks' samples.
 * Sets the features' gradients, and options.gradients: those of all tensors, followed by this
 * rank's share of the loss.
 *
 * If `first` is not 0 but a tensor's offset, it stops as soon as the gradients from there on are
 * complete, with the loss. executor_finish_back then does the rest, and leaves those alone. */
sb_status executor_forward_and_back(executor *e, const samples *s, const feature_rows *features,
                                    batch_place place, int64_t first);
sb_status executor_finish_back(executor *e);

#endif
