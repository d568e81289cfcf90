/* An image as a model that turns batches into logits. Any number of threads may use it at once. */
#ifndef SB_SERVE_SERVED_H
#define SB_SERVE_SERVED_H

#include "batch/view.h"
#include "nn/executor.h"
#include "serve/pooling.h"

typedef struct served {
    const sb_job *job;
    served_table *tables;
    model *dense;
} served;

/* The image must outlive `s`. Refuses an image that lacks a tensor that its job needs. If a delta
 * made the image, `old` serves its predecessor; otherwise it is NULL. A forward also needs
 * blas_prepare. */
sb_status served_init(arena *memory, const image *from, const served *old, served *s);

/* One thread's buffers for forward passes. It starts as zero. */
typedef struct served_pass {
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
