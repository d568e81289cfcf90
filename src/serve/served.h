/* An image as a model that turns batches into logits. Any number of threads may use it at once. */
#ifndef SB_SERVE_SERVED_H
#define SB_SERVE_SERVED_H

#include "batch/view.h"
#include "nn/model.h"
#include "serve/pooling.h"

typedef struct served {
    const sb_job *job;
    served_table *tables;
    model *dense;
} served;

/* The image must outlive it. Refuses one that lacks what its job calls for. If a delta made the
 * image, `old` serves the one before it; otherwise it is NULL. A forward also needs blas_prepare.
 */
sb_status served_init(arena *memory, const image *from, const served *old, served *s);

/* What one thread needs for its forwards. Zero is ready. */
typedef struct served_pass {
    model dense;
    bool is_shaped; /* its buffers, for as many samples as its logits have */
    batch_view batch;
    pooler pooler;
} served_pass;

/* The batch has a key for each feature of each table, in order. The logits last until the pass's
 * next forward. */
sb_status served_forward(arena *memory, const served *s, served_pass *pass, const samples *batch,
                         sb_matrix *logits);

#endif
