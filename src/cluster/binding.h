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

/* The threads that were asked for, or else the least share of its cores that a rank has. */
int binding_threads(node_ranks node);

/* Adds a line, with the launchers' flags that mend it, for ranks that share cores, leave most of
 * the node idle, or may move away from their memory. */
sb_status binding_check(arena *memory, node_ranks node, int threads, name_list *warnings);

#endif
