/* Limits on a rank's memory and cores. The kernel grants more memory than it has and kills the
 * process that touches it, so they must be known before anything is allocated. */
#ifndef SB_CLUSTER_LIMITS_H
#define SB_CLUSTER_LIMITS_H

#include "base/status.h"

typedef enum limit_kind { LIMIT_NODE, LIMIT_SLURM, LIMIT_CGROUP, LIMIT_PROCESS } limit_kind;
extern const char *const LIMIT_NAMES[];

/* The ranks of a node whose limits have the same kind and group share one limit. LIMIT_PROCESS is
 * never shared. */
typedef struct memory_limit {
    limit_kind kind;
    uint64_t group;
    int64_t bytes;
} memory_limit;

enum { MAX_LIMITS = 12 };

typedef struct memory_limits {
    memory_limit items[MAX_LIMITS];
    int count;
} memory_limits;

static inline memory_limits limits_of_node(int64_t node_bytes)
{
    return (memory_limits){.items = {{LIMIT_NODE, .bytes = node_bytes}}, .count = 1};
}

/* Finds this process's limits, on a node with `node_bytes`. proc and sys are under `root`, which is
 * "/" except in tests. */
sb_status limits_find(const char *root, int64_t node_bytes, memory_limits *limits);

/* The CPUs that Slurm or a container's quota gives the job on this node, or 0. */
int64_t limits_granted_cores(const char *root);

#endif
