/* Reads the cluster from the environment. SimGrid's C interface has no flow without a receiver, so
 * each way of a link is a host with the link's rate for its speed, which computes on each byte. */
#include "cluster.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

/* A flow that shares its link would otherwise be asked ever more often. */
static const double LEAST_SECONDS = 0.5e-6;

static double setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

const described_cluster *cluster(void)
{
    static described_cluster c;
    if (c.node_ranks == 0) {
        c = (described_cluster){.node_ranks = (int)fmax(setting("CLUSTER_NODE_RANKS"), 1),
                                .latency_s = setting("CLUSTER_LATENCY_US") * 1e-6,
                                .overhead_s = setting("CLUSTER_OVERHEAD_US") * 1e-6,
                                .node_bytes_per_s = setting("CLUSTER_NODE_GBYTES") * 1e9,
                                .is_noisy = setting("CLUSTER_NOISY") > 0};
    }
    return &c;
}

int node_of(int rank)
{
    return rank / cluster()->node_ranks;
}

sg_exec_t flow_begin(const char *way, int node, int64_t bytes)
{
    if (bytes == 0) {
        return NULL;
    }
    char name[32];
    snprintf(name, sizeof name, "%s%d", way, node);
    sg_exec_t flow = sg_actor_exec_init((double)bytes);
    sg_exec_set_host(flow, sg_host_by_name(name));
    sg_exec_start(flow);
    return flow;
}

double flow_seconds_left(sg_exec_t *flow)
{
    if (!*flow || sg_exec_test(*flow)) {
        *flow = NULL;
        return 0;
    }
    double rate = sg_host_get_speed(sg_host_by_name("to0"));
    return fmax(sg_exec_get_remaining(*flow) / rate, LEAST_SECONDS);
}
