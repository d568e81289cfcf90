/* An image as a model that turns batches into logits. Any number of threads may use it at once. */
#ifndef SB_SERVE_SERVED_H
#define SB_SERVE_SERVED_H

#include "batch/view.h"
#include "nn/executor.h"
#include "serve/pooling.h"

typedef struct served {
    const sb_job *job;
    served_table *tables;
    served_feature *features; /* those of all tables, in order */
    model *dense;
} served;

/* A kernel set with products of its own needs OpenBLAS only for gradients. */
static inline bool served_needs_blas(const kernel_set *kernels)
{
    return !kernels->dense.multiply;
}

/* Chooses this process's kernels, and prepares OpenBLAS for one thread if they need it. */
sb_status served_prepare(const kernel_set **kernels);

/* The image must outlive `s`. Refuses an image that lacks a tensor that its job needs. If a delta
 * made the image, `old` serves its predecessor; otherwise it is NULL. */
sb_status served_init(arena *memory, const kernel_set *kernels, const image *from,
                      const served *old, served *s);

/* One thread's buffers for forward passes. It starts as zero, but for the first member. */
typedef struct served_pass {
    bool scores_rows_alike; /* as in executor_options */
    executor executor;
    feature_rows *features;
    batch_view batch;
    pooler pooler;
} served_pass;

/* The batch has the features of all tables, in order. The logits last until the pass's next
 * forward. */
sb_status served_forward(arena *memory, const served *s, served_pass *pass, const samples *batch,
                         sb_matrix *logits);

#endif
