/* The hash index of a key map, and the choice of rows to evict. Each group has its own index, with
 * linear probing and two slots for each row. A slot's upper 20 bits are a tag from the key's hash,
 * which also says where probing starts. Its lower 12 are the place in the group plus one. */
#include "base/key_map.h"

enum { PLACE_BITS = 12, PLACE_MASK = (1 << PLACE_BITS) - 1, TAG_BITS = 20, KEYS_AT_ONCE = 64 };

/* Lower bounds that spare most scans of a group. Zero is always a valid one. */
typedef struct key_group {
    uint32_t oldest;      /* no place has a lower last_seen, where a free one has 0 */
    uint32_t cursor;      /* no place before this one has exactly `oldest` */
    uint32_t oldest_held; /* no place that holds a key has a lower last_seen */
} key_group;

/* The state of one key's probe through its group's index. */
typedef struct search {
    uint32_t *slots;
    uint32_t slot_count;
    uint32_t first_place;
    uint32_t tag;
    uint32_t at;
} search;

static inline range group_around(const key_map *map, int64_t place)
{
    int64_t size = range_size(map->rows);
    int64_t begin = min64(place / GROUP_ROWS, group_count(size) - 1) * GROUP_ROWS;
    return (range){begin, size - begin < INT64_C(2) * GROUP_ROWS ? size : begin + GROUP_ROWS};
}

static inline range group_of_key(const key_map *map, uint64_t key)
{
    return group_around(map, key_spot(key, map->table_rows) - map->rows.begin);
}

static inline uint32_t first_slot(const search *s, uint32_t tag)
{
    return tag * s->slot_count >> TAG_BITS;
}

static inline uint32_t slot_after(const search *s, uint32_t at)
{
    return at + 1 == s->slot_count ? 0 : at + 1;
}

static inline search search_in(const key_map *map, range group, uint64_t key)
{
    search s = {.slots = map->slots + 2 * group.begin,
                .slot_count = 2 * (uint32_t)range_size(group),
                .first_place = (uint32_t)group.begin,
                .tag = (uint32_t)random_bits(key, 0) & ((1U << TAG_BITS) - 1)};
    s.at = first_slot(&s, s.tag);
    return s;
}

/* Stops at the next slot that has the tag, and gives its place. */
static inline uint32_t next_candidate(search *s, uint32_t nowhere)
{
    for (uint32_t slot; (slot = s->slots[s->at]); s->at = slot_after(s, s->at)) {
        if (slot >> PLACE_BITS == s->tag) {
            return s->first_place + (slot & PLACE_MASK) - 1;
        }
    }
    return nowhere;
}

uint32_t key_map_find(const key_map *map, uint64_t key)
{
    uint32_t nowhere = key_map_nowhere(map);
    search s = search_in(map, group_of_key(map, key), key);
    uint32_t place = next_candidate(&s, nowhere);
    while (place != nowhere && map->keys[place] != key) {
        s.at = slot_after(&s, s.at);
        place = next_candidate(&s, nowhere);
    }
    return place;
}

/* Three passes, so that the cache misses on the slots overlap, and then those on the keys. */
static void find_some(key_map map, const uint64_t *keys, int64_t count, uint32_t step,
                      uint32_t *places)
{
    search searches[KEYS_AT_ONCE];
    uint32_t nowhere = key_map_nowhere(&map);
    for (int64_t i = 0; i < count; i++) {
        searches[i] = search_in(&map, group_of_key(&map, keys[i]), keys[i]);
        __builtin_prefetch(searches[i].slots + searches[i].at);
    }
    for (int64_t i = 0; i < count; i++) {
        places[i] = next_candidate(&searches[i], nowhere);
        __builtin_prefetch(map.keys + places[i]);
        __builtin_prefetch(map.last_seen + places[i]);
    }
    for (int64_t i = 0; i < count; i++) {
        if (places[i] != nowhere && map.keys[places[i]] != keys[i]) {
            places[i] = key_map_find(&map, keys[i]);
        }
        if (places[i] != nowhere && step > 0) {
            __atomic_store_n(&map.last_seen[places[i]], step, __ATOMIC_RELAXED);
        }
    }
}

void key_map_find_all(const key_map *map, const void *keys, int64_t count, uint32_t step,
                      uint32_t *places)
{
    uint64_t some[KEYS_AT_ONCE];
    for (int64_t first = 0; first < count; first += KEYS_AT_ONCE) {
        int64_t taken = min64(count - first, KEYS_AT_ONCE);
        memcpy(some, (const char *)keys + (size_t)first * sizeof *some,
               (size_t)taken * sizeof *some);
        find_some(*map, some, taken, step, places + first);
    }
}

static void add_to_index(key_map *map, uint32_t place)
{
    search s = search_in(map, group_around(map, place), map->keys[place]);
    while (s.slots[s.at]) {
        s.at = slot_after(&s, s.at);
    }
    s.slots[s.at] = s.tag << PLACE_BITS | (place - s.first_place + 1);
    map->count++;
}

/* Backward-shift deletion: later slots of the run move into the hole, unless their probes start
 * after it. */
static void remove_from_index(key_map *map, uint32_t place)
{
    search s = search_in(map, group_around(map, place), map->keys[place]);
    while ((s.slots[s.at] & PLACE_MASK) != place - s.first_place + 1) {
        s.at = slot_after(&s, s.at);
    }
    uint32_t hole = s.at;
    for (uint32_t at = slot_after(&s, hole); s.slots[at]; at = slot_after(&s, at)) {
        uint32_t start = first_slot(&s, s.slots[at] >> PLACE_BITS);
        if ((at + s.slot_count - start) % s.slot_count >=
            (at + s.slot_count - hole) % s.slot_count) {
            s.slots[hole] = s.slots[at];
            hole = at;
        }
    }
    s.slots[hole] = 0;
    map->count--;
}

sb_status key_map_init(arena *memory, key_map *map)
{
    int64_t size = range_size(map->rows);
    SB_TRY(RESERVE(memory, map->keys, size));
    SB_TRY(RESERVE(memory, map->last_seen, size));
    SB_TRY(RESERVE(memory, map->slots, 2 * size));
    return RESERVE(memory, map->groups, group_count(size));
}

sb_status key_map_check_place(const key_map *map, uint32_t place, uint64_t key, uint32_t last_seen,
                              uint32_t had)
{
    bool belongs =
        range_holds(group_around(map, place), key_spot(key, map->table_rows) - map->rows.begin);
    return belongs && last_seen <= INT32_MAX && (had == place || had == key_map_nowhere(map))
               ? SB_OK
               : REFUSE("key %" PRId64 " cannot have row %" PRId64 ": its hash leads to other "
                        "rows, it has one already, or its step is negative",
                        (int64_t)key, map->rows.begin + place);
}

sb_status key_map_rebuild(key_map *map)
{
    int64_t size = range_size(map->rows);
    if (map->count > 0) {
        memset(map->slots, 0, 2 * (size_t)size * sizeof *map->slots);
    }
    memset(map->groups, 0, (size_t)group_count(size) * sizeof *map->groups);
    map->count = 0;
    for (uint32_t place = 0; place < size; place++) {
        if (!map->last_seen[place]) {
            continue;
        }
        uint64_t key = map->keys[place];
        bool is_here = range_holds(map->rows, key_spot(key, map->table_rows));
        SB_TRY(key_map_check_place(map, place, key, map->last_seen[place],
                                   is_here ? key_map_find(map, key) : key_map_nowhere(map)));
        add_to_index(map, place);
    }
    return SB_OK;
}

uint32_t key_map_offer(key_map *map, uint64_t key, uint32_t step)
{
    range group = group_of_key(map, key);
    key_group *g = &map->groups[group.begin / GROUP_ROWS];
    const uint32_t *seen = map->last_seen + group.begin;
    while (g->oldest < step) {
        for (; g->cursor < range_size(group); g->cursor++) {
            if (seen[g->cursor] == g->oldest) {
                return (uint32_t)group.begin + g->cursor;
            }
        }
        uint32_t oldest = UINT32_MAX;
#pragma omp simd reduction(min : oldest)
        for (int64_t i = 0; i < range_size(group); i++) {
            oldest = seen[i] < oldest ? seen[i] : oldest;
        }
        g->oldest = oldest;
        g->cursor = 0;
    }
    return key_map_nowhere(map);
}

static void set_last_seen(key_map *map, uint32_t place, uint32_t step)
{
    range group = group_around(map, place);
    key_group *g = &map->groups[group.begin / GROUP_ROWS];
    uint32_t within = place - (uint32_t)group.begin;
    map->last_seen[place] = step;
    if (step < g->oldest || (step == g->oldest && within < g->cursor)) {
        g->oldest = step;
        g->cursor = within;
    }
    if (step > 0 && step < g->oldest_held) {
        g->oldest_held = step;
    }
}

void key_map_put(key_map *map, uint32_t place, uint64_t key, uint32_t step)
{
    if (map->last_seen[place]) {
        remove_from_index(map, place);
    }
    map->keys[place] = key;
    set_last_seen(map, place, step);
    add_to_index(map, place);
}

void key_map_drop(key_map *map, uint32_t place)
{
    if (map->last_seen[place]) {
        remove_from_index(map, place);
        map->keys[place] = 0;
        set_last_seen(map, place, 0);
    }
}

void key_map_expire(key_map *map, uint32_t step, void (*on_freed)(void *user, uint32_t place),
                    void *user)
{
    for (int64_t number = 0; number < group_count(range_size(map->rows)); number++) {
        key_group *g = &map->groups[number];
        if (g->oldest_held >= step) {
            continue;
        }
        range group = group_around(map, number * GROUP_ROWS);
        uint32_t oldest = UINT32_MAX;
        for (uint32_t place = (uint32_t)group.begin; place < group.end; place++) {
            uint32_t seen = map->last_seen[place] ? map->last_seen[place] : UINT32_MAX;
            if (seen < step) {
                key_map_drop(map, place);
                if (on_freed) {
                    on_freed(user, place);
                }
            } else {
                oldest = seen < oldest ? seen : oldest;
            }
        }
        g->oldest_held = oldest;
    }
}
