/* One rank's file in a checkpoint. It is safetensors: a tensor for each slice, in order, and then
 * "checksums", with one for each chunk of each slice. So a reader checks just what it reads. */
#ifndef SB_STORE_CHECKPOINT_SHARD_FILE_H
#define SB_STORE_CHECKPOINT_SHARD_FILE_H

#include "base/numbers.h"
#include "format/tensor_slices.h"

typedef struct shard_file {
    int64_t rank;
    int64_t bytes;
    uint64_t checksum;    /* of the header and then the chunks' checksums */
    tensor_slice *slices; /* with no data */
    int64_t slice_count;
    /* Zero until a reader has verified the header and the list of checksums. */
    uint64_t *chunk_checksums;
    int64_t data_offset;
} shard_file;

/* Writes and syncs the slices that are not copies, and describes them in `f`, which has its rank.
 * With no such slice there is no file. A value that is not finite is SB_ERROR_DIVERGED. */
sb_status shard_file_write(arena *memory, const char *folder, const slice_list *list,
                           shard_file *f);

sb_status shard_file_open(arena *memory, const char *folder, const shard_file *f, file **opened);

/* A slice, and where it lies. */
typedef struct stored_slice {
    shard_file *file;
    const tensor_slice *slice;
    int64_t offset;                  /* from the start of the file's data */
    int64_t first_chunk;             /* among the file's chunks */
    const struct stored_slice *next; /* of the same tensor */
} stored_slice;

/* Adds each of the file's slices to the list of its tensor, so that reading one tensor need not
 * look at the slices of any other. */
sb_status shard_file_list_slices(arena *memory, shard_file *f, const stored_slice **slices_of);

/* Copies what a stored slice covers of `wanted`, which is of the same tensor, and adds the number
 * of those values to `*found`. */
sb_status shard_file_read(arena *memory, const char *folder, const stored_slice *stored,
                          const tensor_slice *wanted, int64_t *found);

#endif
