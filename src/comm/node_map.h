/* Which ranks share a node, and so its memory and its link to the others.
 *
 * An exchange in two levels passes through relays. A rank's relay in a node is the rank that has
 * the same place there, so it is its own relay in its own node:
 *
 *     node 0   0 1 2 3       rank 1 talks with 5 and 9 between the nodes,
 *     node 1   4 5 6 7       and with 0, 2 and 3 within its own
 *     node 2   8 9
 *
 * Places wrap around in a smaller node: rank 9 is the relay of rank 3 too. */
#ifndef SB_COMM_NODE_MAP_H
#define SB_COMM_NODE_MAP_H

#include "base/arena.h"
#include "base/numbers.h"

typedef struct node_map {
    int count;       /* nodes are numbered in the order of their lowest ranks */
    int largest;     /* the most ranks that one has */
    int *node_of;    /* for each rank */
    int *place_of;   /* for each rank: the lower ranks in its node */
    int *ranks;      /* node after node, each in the order of places */
    int *starts;     /* [count + 1]: where each node's ranks start */
    bool has_relays; /* small messages go in two levels, and large ones may */
} node_map;

/* `names` has a number for each rank, which is equal on those of one node. */
sb_status node_map_init(arena *memory, const uint64_t *names, int rank_count, node_map *map);

/* With fewer ranks in a node, a second level adds more delay than its fewer messages save. */
static inline bool relays_pay(int node_count, int largest_node)
{
    return node_count > 1 && largest_node >= 4;
}

static inline int node_size(const node_map *map, int number)
{
    return map->starts[number + 1] - map->starts[number];
}

static inline int node_rank(const node_map *map, int number, int place)
{
    return map->ranks[map->starts[number] + place];
}

static inline int node_relay(const node_map *map, int number, int rank)
{
    return node_rank(map, number, map->place_of[rank] % node_size(map, number));
}

#endif
