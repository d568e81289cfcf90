/* A trained model that a command reads and does not change: a run's checkpoint, which is sharded
 * over the ranks, or an export, which every rank maps.
 *
 *   stored_model_use --> open --stored_model_load--> loaded (stored_model_forward) */
#ifndef SB_RUN_STORED_MODEL_H
#define SB_RUN_STORED_MODEL_H

#include "comm/warner.h"
#include "data/encode/decoder.h"
#include "data/load/lineage.h"

typedef struct model_request {
    const char *path;            /* a run's folder, one of its checkpoints, or an export */
    bool takes_latest;           /* the newest checkpoint, even if another is the best */
    name_list settings;          /* each "data.KEY=value" */
    const sb_sharding *sharding; /* of all tables, or NULL */
    warner warner;
} model_request;

typedef struct stored_model {
    arena *memory; /* lasts as long as the model */
    int64_t step;
    const sb_job *stored_job;
    const char *data_folder; /* as in provenance */
    const lineage *lineage;  /* NULL if it has none */
    name_list settings;
    sb_job job; /* with the settings */
    codebook codebook;
    struct model_weights *weights;
} stored_model;

/* Local. Refuses what a caller of the library may have got wrong, other than the path. */
sb_status model_request_check(const model_request *request);

/* Collective work on an open model. If a run's checkpoint proves to be damaged, or goes away while
 * it is loaded, this is called again with another. */
typedef sb_status model_work(stored_model *m, void *user);

/* The rest are collective. */
sb_status stored_model_use(sb_context *context, const model_request *request, model_work *use,
                           void *user);

/* Makes it ready for the decoder's batches, of up to `batch_size` samples over all ranks. */
sb_status stored_model_load(stored_model *m, const decoder *d, int64_t batch_size);

/* Takes over `local`, the status of reading the samples, and agrees on it. The logits last until
 * the next pass. */
typedef sb_status forward_pass(void *model_used, const samples *s, sb_status local,
                               sb_matrix *logits);

/* For a loaded stored_model, and for a network. */
forward_pass stored_model_forward;
forward_pass forward_through_network;

#endif
