/* Which 64-bit key has which row of a keyed table.
 *
 * The rows are in groups of GROUP_ROWS, of which the last takes the remainder too, and a key's hash
 * settles its group. All that happens to a key depends on its group alone, and a shard is whole
 * groups, so nothing depends on the plan. */
#ifndef SB_BASE_KEY_MAP_H
#define SB_BASE_KEY_MAP_H

#include "base/arena.h"
#include "base/numbers.h"
#include "base/random.h"

enum { GROUP_ROWS = 1024 };
#define MAX_KEYED_ROWS INT64_C(4000000000)

/* A row of the key's group. Stored tables depend on this, so it never changes. */
static inline int64_t key_spot(uint64_t key, int64_t table_rows)
{
    return (int64_t)((random_bits(key, 0) >> 32) * (uint64_t)table_rows >> 32);
}

static inline int64_t group_count(int64_t rows)
{
    return max64(rows / GROUP_ROWS, 1);
}

/* The last bound between groups that is not after a row, or the end of the rows. */
static inline int64_t group_bound(int64_t rows, int64_t row)
{
    return row == rows ? rows : min64(row / GROUP_ROWS, group_count(rows) - 1) * GROUP_ROWS;
}

/* Some groups of a table. A place is a row, counted from their first. */
typedef struct key_map {
    int64_t table_rows;
    range rows;
    uint64_t *keys;      /* by place */
    uint32_t *last_seen; /* by place: a step, which only ever rises, or 0 if the place is free */

    /* These follow from those two. */
    int64_t count;
    uint32_t *slots;
    struct key_group *groups;
} key_map;

/* What a map holds for each row. */
enum { KEY_MAP_ROW_BYTES = 20 };

/* What stands for no place. */
static inline uint32_t key_map_nowhere(const key_map *map)
{
    return (uint32_t)range_size(map->rows);
}

/* The members up to `rows` are set, and the rest is zero. */
sb_status key_map_init(arena *memory, key_map *map);

/* For `keys` and `last_seen` that were filled in from outside. Refuses what no map would hold. */
sb_status key_map_rebuild(key_map *map);

/* Refuses a key that no map would hold at this place. `had` is the place that it has so far. */
sb_status key_map_check_place(const key_map *map, uint32_t place, uint64_t key, uint32_t last_seen,
                              uint32_t had);

/* The key's place, or key_map_nowhere. Its spot must be among the map's rows. */
uint32_t key_map_find(const key_map *map, uint64_t key);

/* The same for keys that need not be aligned. Unless the step is 0, those that it finds are seen in
 * it. Threads may call it at once, with one step. */
void key_map_find_all(const key_map *map, const void *keys, int64_t count, uint32_t step,
                      uint32_t *places);

/* The first place of the key's group that is free, or else that was seen longest ago, if that was
 * before the step. Otherwise key_map_nowhere. */
uint32_t key_map_offer(key_map *map, uint64_t key, uint32_t step);

/* Puts the key at a place of its group, and evicts any key that is there. The key has no other. */
void key_map_put(key_map *map, uint32_t place, uint64_t key, uint32_t step);

/* Frees a place, which may be free already. */
void key_map_drop(key_map *map, uint32_t place);

/* Frees the places that were last seen before a step, and calls `on_freed`, unless it is NULL, with
 * each. */
void key_map_expire(key_map *map, uint32_t step, void (*on_freed)(void *user, uint32_t place),
                    void *user);

#endif
