/* The files of one checkpoint: a manifest, the job, the plan, the vocabularies, and a shard file
 * from each rank. */
#ifndef SB_STORE_CHECKPOINT_CHECKPOINT_H
#define SB_STORE_CHECKPOINT_CHECKPOINT_H

#include "embed/collection.h"
#include "store/checkpoint/manifest.h"
#include "store/vocabularies.h"

/* What a run keeps. Only rank 0 needs a right run_position and provenance, whose data_folder
 * checkpoint_write fills in. */
typedef struct run_state {
    run_position run_position;
    provenance provenance;
    const sb_job *job;
    const plan *plan;
    const codebook *codebook;
    const slice_list *tensors; /* the weights, and then their state */
    int64_t weight_count;
} run_state;

/* Collective. Writes and syncs all files into a folder that exists. Rank 0 learns the shards'
 * bytes. */
sb_status checkpoint_write(sb_context *context, const run_state *state, const char *folder,
                           int64_t *bytes);

typedef struct checkpoint {
    arena *memory;
    const char *folder;
    manifest manifest;
    dictionary tensor_names;
    const stored_piece **pieces_of; /* a list for each tensor */
    const sb_job *job;
    const char *paths[SIDE_FILE_COUNT];
} checkpoint;

/* The rest are local, and damage is SB_ERROR_DAMAGED. This checks all files but the shards. */
sb_status checkpoint_open(arena *memory, const char *folder, checkpoint *c);

/* Opens each of its files, the shards too, to see that they are there. */
sb_status checkpoint_find_files(const char *folder);

/* It, as the start of a run. */
predecessor checkpoint_as_predecessor(const checkpoint *c, bool is_resumed);

/* As vocabularies_read. */
sb_status checkpoint_codebook(const checkpoint *c, arena *memory, codebook *book);

/* A tensor of the manifest, or NULL. */
const tensor *checkpoint_find(const checkpoint *c, const char *name);

/* The damage of not having a tensor that is needed. */
__attribute__((returns_nonnull)) sb_status checkpoint_lacks(const checkpoint *c, const char *name);

/* Fills a piece, however it was cut when it was written, and checks what it reads. */
sb_status checkpoint_read_piece(const checkpoint *c, const tensor *t, tensor_slice wanted);

/* The same for all pieces of a network, whose tables then know their keys. */
sb_status checkpoint_load(const checkpoint *c, const slice_list *wanted,
                          const sb_collection *tables);

#endif
