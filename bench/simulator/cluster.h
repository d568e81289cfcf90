/* The cluster that bench/cluster describes, and the links between its nodes and their switch. */
#ifndef SB_BENCH_SIMULATOR_CLUSTER_H
#define SB_BENCH_SIMULATOR_CLUSTER_H

#include <stdbool.h>
#include <stdint.h>

#include "simgrid.h"

typedef struct described_cluster {
    int node_ranks;
    double latency_s;
    double overhead_s;
    double node_bytes_per_s;
    bool is_noisy;
} described_cluster;

const described_cluster *cluster(void);

int node_of(int rank);

/* Puts bytes on the link "from" or "to" a node, whose flows SimGrid serves in equal shares. NULL
 * for no bytes. A flow for each message, across both links, would take it seconds for one exchange
 * of 64 ranks. So a rank has one flow each way for a whole round. */
sg_exec_t flow_begin(const char *way, int node, int64_t bytes);

/* The least time that the flow may still take. At zero it has ended, and `*flow` is NULL. */
double flow_seconds_left(sg_exec_t *flow);

#endif
