/* Finds launches that waste a node's cores. */
#ifndef SB_PLAN_BINDING_H
#define SB_PLAN_BINDING_H

#include "plan/cluster.h"

typedef struct node_ranks {
    const rank_facts **ranks;
    int count;
    int number; /* of the node */
} node_ranks;

int core_count(const core_set *cores);

/* Adds a line, with the launch flag that mends it, for ranks that share cores, leave most of the
 * node idle, or may wander away from their memory. */
sb_status binding_check(arena *memory, node_ranks node, name_list *warnings);

#endif
