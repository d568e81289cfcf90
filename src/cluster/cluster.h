/* The ranks that a plan is for: their nodes, and the memory that each may use. */
#ifndef SB_CLUSTER_CLUSTER_H
#define SB_CLUSTER_CLUSTER_H

#include "cluster/facts.h"
#include "comm/node_map.h"
#include "job/schema.h"

typedef struct cluster {
    int rank_count;
    int node_count;
    int thread_count;    /* of every rank */
    int largest_node;    /* the most ranks that one has */
    int forced_levels;   /* of its exchanges, as in a context */
    int *nodes;          /* of each rank, from 0 */
    int64_t *memory;     /* the bytes that each rank may use */
    const char *limiter; /* names the limit of the rank with the least memory */
    int64_t cache_bytes; /* a core's share of the last-level cache */
    name_list warnings;  /* about launches that waste cores */
} cluster;

/* Divides each memory limit equally among the ranks of a node that it covers, and keeps back a
 * tenth for MPI, OpenBLAS and the system. */
sb_status cluster_from_facts(arena *memory, const rank_facts *facts, int rank_count, cluster *c);

/* Allocates `nodes` and `memory` for c->rank_count equal ranks, spread in order over c->node_count
 * nodes. */
sb_status cluster_fill_evenly(arena *memory, int64_t rank_bytes, cluster *c);

int64_t cluster_least_memory(const cluster *c);

static inline bool cluster_has_relays(const cluster *c)
{
    return c->forced_levels ? c->forced_levels == 2 : relays_pay(c->node_count, c->largest_node);
}

static inline int64_t usable_bytes(int64_t bytes, int64_t sharing_ranks)
{
    return bytes / sharing_ranks / 10 * 9;
}

#endif
