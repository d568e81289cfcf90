/* Finds the rows of an image's keyed table: a map that was built from all its keys, and over that
 * the keys that have come, moved or gone since. */
#ifndef SB_SERVE_KEY_INDEX_H
#define SB_SERVE_KEY_INDEX_H

#include "base/key_map.h"
#include "serve/image.h"

typedef struct key_index {
    const image_tensor *keys;
    const image_tensor *last_seen;
    shared_arena *storage; /* of `built` */
    key_map built;
    overlay *moved; /* from a key to its row, or to key_map_nowhere if only `built` has it */
} key_index;

/* The index has its two tensors, of one length. `old` is that of the same table before the last
 * delta, or NULL. Refuses keys that no table would have. */
sb_status key_index_init(arena *memory, const key_index *old, key_index *index);

/* The key's row, or the table's number of rows. */
static inline int64_t key_index_find(const key_index *index, uint64_t key)
{
    int64_t row = index->moved ? overlay_find_number(index->moved, key, -1) : -1;
    return row < 0 ? key_map_find(&index->built, key) : row;
}

#endif
