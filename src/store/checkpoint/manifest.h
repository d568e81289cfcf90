/* A checkpoint's manifest.json: how far the run had come, and what its other files hold. */
#ifndef SB_STORE_CHECKPOINT_MANIFEST_H
#define SB_STORE_CHECKPOINT_MANIFEST_H

#include "store/checkpoint/provenance.h"
#include "store/checkpoint/run_position.h"
#include "store/checkpoint/shard_file.h"

/* The files that are read whole. */
typedef enum side_file { SIDE_JOB, SIDE_PLAN, SIDE_VOCABULARIES, SIDE_FILE_COUNT } side_file;
extern const char *const SIDE_FILE_NAMES[SIDE_FILE_COUNT];

typedef struct manifest {
    run_position run_position;
    provenance provenance;
    uint64_t written_ns; /* the time of the file that it was read from */
    int64_t rank_count;
    uint64_t side_checksums[SIDE_FILE_COUNT];
    tensor *tensors; /* the weights first, and then their optimizer state */
    int64_t tensor_count;
    int64_t weight_count;
    shard_file *shards;
    int64_t shard_count;
} manifest;

int64_t manifest_shard_bytes(const manifest *m);

/* How a rank tells rank 0 of its file. */
sb_status shard_file_to_text(arena *memory, const shard_file *f, span *text);
sb_status shard_file_from_text(arena *memory, span text, shard_file *f);

sb_status manifest_write(const manifest *m, const char *folder);

/* A manifest of a later format is SB_ERROR_INPUT, and one that is absent or wrong is
 * SB_ERROR_DAMAGED. `m` starts as zero. */
sb_status manifest_read(arena *memory, const char *folder, manifest *m);

/* Takes over the status of reading a checkpoint's file, and gives SB_ERROR_DAMAGED to one that
 * status_shows_damage. */
sb_status as_damage(sb_status read);

#endif
