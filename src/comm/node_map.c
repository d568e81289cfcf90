/* Groups the ranks by node. */
#include "comm/node_map.h"

#include <stdlib.h>

typedef struct named_rank {
    uint64_t name;
    int rank;
} named_rank;

static int by_name_and_rank(const void *left, const void *right)
{
    const named_rank *a = left;
    const named_rank *b = right;
    return a->name != b->name ? (a->name > b->name) - (a->name < b->name) : a->rank - b->rank;
}

/* Sets each rank's place, and as its node the lowest rank there. */
static sb_status find_places(const uint64_t *names, int rank_count, const node_map *map)
{
    SCOPED_ARENA(scratch);
    named_rank *sorted = NULL;
    SB_TRY(RESERVE(&scratch, sorted, rank_count));
    for (int rank = 0; rank < rank_count; rank++) {
        sorted[rank] = (named_rank){names[rank], rank};
    }
    qsort(sorted, (size_t)rank_count, sizeof *sorted, by_name_and_rank);
    for (int i = 0, first = 0; i < rank_count; i++) {
        first = sorted[i].name == sorted[first].name ? first : i;
        map->node_of[sorted[i].rank] = sorted[first].rank;
        map->place_of[sorted[i].rank] = i - first;
    }
    return SB_OK;
}

sb_status node_map_init(arena *memory, const uint64_t *names, int rank_count, node_map *map)
{
    *map = (node_map){0};
    SB_TRY(RESERVE(memory, map->node_of, rank_count));
    SB_TRY(RESERVE(memory, map->place_of, rank_count));
    SB_TRY(RESERVE(memory, map->ranks, rank_count));
    SB_TRY(RESERVE(memory, map->starts, rank_count + 1));
    SB_TRY(find_places(names, rank_count, map));
    for (int rank = 0; rank < rank_count; rank++) {
        int lowest = map->node_of[rank];
        map->node_of[rank] = lowest == rank ? map->count++ : map->node_of[lowest];
        map->starts[map->node_of[rank] + 1]++;
    }
    for (int node = 0; node < map->count; node++) {
        map->largest = (int)max64(map->largest, map->starts[node + 1]);
        map->starts[node + 1] += map->starts[node];
    }
    for (int rank = 0; rank < rank_count; rank++) {
        map->ranks[map->starts[map->node_of[rank]] + map->place_of[rank]] = rank;
    }
    map->has_relays = relays_pay(map->count, map->largest);
    return SB_OK;
}
