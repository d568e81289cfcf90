/* How many threads a launch has cores for, and whether it wastes any. */
#ifndef SB_CLUSTER_BINDING_H
#define SB_CLUSTER_BINDING_H

#include "cluster/facts.h"
#include "job/schema.h"

typedef struct node_ranks {
    const rank_facts **ranks;
    int count;
    int number; /* of the node */
} node_ranks;

int core_count(const core_set *cores);

/* The threads for each rank: the number requested, or else the fewest cores that a rank has to
 * itself, up to the least of their maximums. */
int binding_threads(node_ranks node);

/* Adds a warning if ranks share cores, leave most of the node idle, or may move away from their
 * memory. It names the launchers' flags that mend the fault. */
sb_status binding_check(arena *memory, node_ranks node, int threads, name_list *warnings);

#endif
