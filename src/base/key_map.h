/* Maps the 64-bit keys of a keyed table to its rows.
 *
 * The rows form groups of GROUP_ROWS, and the last group takes the remainder too. A key's hash
 * picks its group. Admission and eviction depend only on that group, and a shard holds whole
 * groups, so nothing depends on the plan. */
#ifndef SB_BASE_KEY_MAP_H
#define SB_BASE_KEY_MAP_H

#include "base/arena.h"
#include "base/numbers.h"
#include "base/random.h"

enum { GROUP_ROWS = 1024 };
#define MAX_KEYED_ROWS INT64_C(4000000000)

/* A row in the key's group, from its hash. Stored tables depend on this, so it must never
 * change. */
static inline int64_t key_spot(uint64_t key, int64_t table_rows)
{
    return (int64_t)((random_bits(key, 0) >> 32) * (uint64_t)table_rows >> 32);
}

static inline int64_t group_count(int64_t rows)
{
    return max64(rows / GROUP_ROWS, 1);
}

/* Rounds a row down to the first of its group. The end of the table stays as it is. */
static inline int64_t group_bound(int64_t rows, int64_t row)
{
    return row == rows ? rows : min64(row / GROUP_ROWS, group_count(rows) - 1) * GROUP_ROWS;
}

/* The map of a range of whole groups. A *place* is a row, counted from the start of `rows`. */
typedef struct key_map {
    int64_t table_rows;
    range rows;
    uint64_t *keys;      /* by place */
    uint32_t *last_seen; /* by place: the key's latest step, or 0 if the place is free */

    /* The index, which key_map_rebuild can derive from `keys` and `last_seen`. */
    int64_t count;
    uint32_t *slots;
    struct key_group *groups;
} key_map;

/* The bytes that a map takes for each row. */
enum { KEY_MAP_ROW_BYTES = 20 };

/* The place that means "not found": one past the last. */
static inline uint32_t key_map_nowhere(const key_map *map)
{
    return (uint32_t)range_size(map->rows);
}

/* Allocates an empty map. The caller has set `table_rows` and `rows`, and zeroed the rest. */
sb_status key_map_init(arena *memory, key_map *map);

/* Rebuilds the index after `keys` and `last_seen` were loaded. Refuses a key that is repeated or in
 * the wrong group. */
sb_status key_map_rebuild(key_map *map);

/* Refuses a loaded key that is in the wrong group, has a negative step, or has another place. `had`
 * is its place so far, or key_map_nowhere. */
sb_status key_map_check_place(const key_map *map, uint32_t place, uint64_t key, uint32_t last_seen,
                              uint32_t had);

/* The key's place, or key_map_nowhere. Its key_spot must be among the map's rows. */
uint32_t key_map_find(const key_map *map, uint64_t key);

/* Finds many keys, which need not be aligned. Unless `step` is 0, it becomes the last_seen of those
 * that are found. Several threads may call this at once, with the same step. */
void key_map_find_all(const key_map *map, const void *keys, int64_t count, uint32_t step,
                      uint32_t *places);

/* A place for a new key: the first free one in its group, or else the least recently seen, if that
 * was seen before `step`. Otherwise key_map_nowhere. */
uint32_t key_map_offer(key_map *map, uint64_t key, uint32_t step);

/* Puts the key at a place in its group, and evicts any key that is there. The key must not be in
 * the map already. */
void key_map_put(key_map *map, uint32_t place, uint64_t key, uint32_t step);

/* Frees a place, which may be free already. */
void key_map_drop(key_map *map, uint32_t place);

/* Frees the places that were last seen before a step, and calls `on_freed`, unless it is NULL, with
 * each. */
void key_map_expire(key_map *map, uint32_t step, void (*on_freed)(void *user, uint32_t place),
                    void *user);

#endif
