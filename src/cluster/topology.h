/* Discovers the cluster that this run is on, or builds one from a description. */
#ifndef SB_CLUSTER_TOPOLOGY_H
#define SB_CLUSTER_TOPOLOGY_H

#include "cluster/cluster.h"
#include "comm/context.h"

/* Local. Fills in the calling thread's facts, except for `node` and `threads`. */
sb_status topology_find_facts(rank_facts *facts);

/* Collective. Gives all ranks the same cluster. */
sb_status topology_discover(arena *memory, sb_context *context, cluster *c);

/* Describes a cluster that this run is not on. Fields that are zero or NULL follow from the
 * node. */
typedef struct cluster_sketch {
    int64_t ranks;
    int64_t nodes;
    int64_t memory_per_rank;
    const char *node_xml; /* from hwloc; without it the nodes are like this one */
    int threads;          /* of each rank */
} cluster_sketch;

/* Local. Builds the cluster that a sketch describes. */
sb_status topology_imagine(arena *memory, const cluster_sketch *sketch, cluster *c);

#endif
