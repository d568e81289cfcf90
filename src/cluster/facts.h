/* What one rank finds out about its node and its binding. */
#ifndef SB_CLUSTER_FACTS_H
#define SB_CLUSTER_FACTS_H

#include "cluster/limits.h"

enum { CORE_WORDS = 32 };

/* A bit for each core, at the OS index of its first hardware thread. */
typedef struct core_set {
    uint64_t words[CORE_WORDS];
} core_set;

/* It has no pointers, so that ranks can gather it as bytes. */
typedef struct rank_facts {
    int node;           /* equal for the ranks of one node */
    int threads;        /* as asked for, or 0 */
    int max_threads;    /* if none were asked for, or 0 */
    bool spans_domains; /* its cores lie in more than one NUMA domain */
    core_set bound_cores;
    core_set allowed_cores;
    int64_t granted_cores; /* by Slurm or a cgroup, or 0 */
    int64_t cache_per_core;
    memory_limits limits;
} rank_facts;

#endif
