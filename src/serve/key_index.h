/* Finds a key's row in an image's keyed table. A hash map is built from all keys once, and an
 * overlay records the keys that later deltas have added, moved or removed. */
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

/* The caller has set `keys` and `last_seen`, which have equal lengths. `old` is the same table's
 * index before the last delta, or NULL. Refuses keys that no valid table could hold. */
sb_status key_index_init(arena *memory, const key_index *old, key_index *index);

/* The key's row, or the table's number of rows if it has none. */
static inline int64_t key_index_find(const key_index *index, uint64_t key)
{
    int64_t row = index->moved ? overlay_find_number(index->moved, key, -1) : -1;
    return row < 0 ? key_map_find(&index->built, key) : row;
}

#endif
