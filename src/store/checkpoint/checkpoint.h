/* One checkpoint of a training run: a manifest, the job, the plan, the vocabularies, and a shard
 * file from each rank. */
#ifndef SB_STORE_CHECKPOINT_CHECKPOINT_H
#define SB_STORE_CHECKPOINT_CHECKPOINT_H

#include "embed/collection.h"
#include "store/checkpoint/manifest.h"
#include "store/checkpoint/provenance.h"
#include "store/checkpoint/run_position.h"
#include "store/checkpoint/shard_set.h"
#include "store/vocabularies.h"

/* What a checkpoint is written from. Only rank 0's position and provenance count, and
 * checkpoint_write fills in the provenance's data_folder. */
typedef struct run_state {
    run_position position;
    provenance provenance;
    const sb_job *job;
    const plan *plan;
    const codebook *codebook;
    const slice_list *tensors; /* the weights, and then their state */
    int64_t weight_count;
} run_state;

/* Collective. Writes and syncs all files into a folder that exists. Rank 0 gets the size of the
 * shard files in `bytes`. */
sb_status checkpoint_write(sb_context *context, const run_state *state, const char *folder,
                           int64_t *bytes);

/* Local. Replaces the position in the manifest of a whole checkpoint, by one of the same step. */
sb_status checkpoint_amend(const char *folder, const run_position *position);

/* The small files, which are read whole. */
typedef enum side_file { SIDE_JOB, SIDE_PLAN, SIDE_VOCABULARIES, SIDE_FILE_COUNT } side_file;

typedef struct checkpoint {
    arena *memory;
    const char *folder;
    run_position position;
    provenance provenance;
    uint64_t written_ns; /* the time of its manifest */
    int64_t rank_count;
    shard_set shards;
    int64_t weight_count; /* of its tensors; the rest are training state */
    const sb_job *job;
    const char *paths[SIDE_FILE_COUNT];
} checkpoint;

/* The rest are local, and damage is SB_ERROR_DAMAGED. This one verifies all files but the shard
 * files. A manifest of a later format is SB_ERROR_INPUT. */
sb_status checkpoint_open(arena *memory, const char *folder, checkpoint *c);

/* Opens each of its files, the shard files too, to see that they are there. */
sb_status checkpoint_find_files(const char *folder);

/* Describes it as the model that a run starts from. */
predecessor checkpoint_as_predecessor(const checkpoint *c, bool is_resumed);

/* As vocabularies_read. */
sb_status checkpoint_codebook(const checkpoint *c, arena *memory, codebook *book);

/* Fills the slices of a new network, and has its tables index the keys that were read. */
sb_status checkpoint_load(const checkpoint *c, const slice_list *wanted,
                          const sb_collection *tables);

#endif
