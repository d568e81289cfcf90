/* Finds the cluster that this run is on, or makes one up. */
#ifndef SB_CLUSTER_TOPOLOGY_H
#define SB_CLUSTER_TOPOLOGY_H

#include "cluster/cluster.h"
#include "comm/context.h"

/* Local. Fills in what hwloc and the system know of the calling thread, which leaves out `node`
 * and `threads`. */
sb_status topology_find_facts(rank_facts *facts);

/* Collective. Gives all ranks the same cluster. */
sb_status topology_discover(arena *memory, sb_context *context, cluster *c);

/* A cluster that this run is not on. Zero, or NULL, leaves a thing to the node's description. */
typedef struct cluster_sketch {
    int64_t ranks;
    int64_t nodes;
    int64_t memory_per_rank;
    const char *node_xml; /* from hwloc; without it the nodes are like this one */
    int threads;          /* of each rank */
} cluster_sketch;

/* Local. */
sb_status topology_imagine(arena *memory, const cluster_sketch *sketch, cluster *c);

#endif
