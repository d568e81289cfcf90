/* The tensors of a checkpoint, and the shard files in which the ranks wrote their slices of them.
 * Any number of ranks can read any slices back. Damage is SB_ERROR_DAMAGED. */
#ifndef SB_STORE_CHECKPOINT_SHARD_SET_H
#define SB_STORE_CHECKPOINT_SHARD_SET_H

#include "base/dictionary.h"
#include "comm/context.h"
#include "format/json_reader.h"
#include "store/checkpoint/shard_file.h"

typedef struct shard_set {
    tensor *tensors;
    int64_t tensor_count;
    shard_file *files;
    int64_t file_count;

    /* From shard_set_open. */
    arena *memory;
    const char *folder;
    dictionary names;
    const stored_slice **slices_of; /* a list for each tensor */
} shard_set;

/* Collective. Each rank writes and syncs its file, in a folder that exists. Rank 0 alone gets the
 * files in `written`. */
sb_status shard_set_write(arena *memory, sb_context *context, const slice_list *list,
                          const char *folder, shard_set *written);

/* The rest are local. This adds the keys "tensors" and "shards" to a manifest, as json_put does. */
json_t *shard_set_put(json_t *manifest, const shard_set *set);

/* Reads those keys, and then checks `r`. It touches no file. */
sb_status shard_set_open(arena *memory, json_reader *r, const json_t *manifest, const char *folder,
                         shard_set *set);

int64_t shard_set_bytes(const shard_set *set);

/* A tensor, or NULL. */
const tensor *shard_set_find(const shard_set *set, const char *name);

/* The damage of not having a tensor that is needed. */
__attribute__((returns_nonnull)) sb_status shard_set_lacks(const shard_set *set, const char *name);

/* Fills a slice, however the tensor was cut when it was written, and verifies what it reads. A
 * slice with no data is only verified. */
sb_status shard_set_read(const shard_set *set, const tensor *t, tensor_slice wanted);

/* The same for every slice of a list. */
sb_status shard_set_read_all(const shard_set *set, const slice_list *wanted);

#endif
