/* Prices communication by latency and bandwidth, within a node and between nodes. */
#include "plan/cost/wire.h"

/* An exchange's messages overlap: each after the first adds this fraction of a latency. */
static const double MESSAGE_GAP = 0.25;

static double ranks_on_node(const cluster *c)
{
    return (double)c->rank_count / c->node_count;
}

peers peers_of(const cluster *c)
{
    return (peers){ranks_on_node(c) - 1, c->rank_count - ranks_on_node(c)};
}

static double latencies(double peer_count)
{
    return fmin(peer_count, 1 + MESSAGE_GAP * (peer_count - 1));
}

double wire_latency(const plan_request *request, peers with)
{
    const double *ns = request->profile.ns;
    return latencies(with.near) * ns[RATE_NEAR_LATENCY] +
           latencies(with.far) * ns[RATE_FAR_LATENCY];
}

double wire_transfer(const plan_request *request, peers with, double bytes)
{
    const double *ns = request->profile.ns;
    return bytes * (with.near * ns[RATE_NEAR_BYTE] +
                    with.far * ns[RATE_FAR_BYTE] * ranks_on_node(&request->cluster));
}

double wire_sum_latency(const plan_request *request)
{
    const cluster *c = &request->cluster;
    const double *ns = request->profile.ns;
    return 2 * (log2(ranks_on_node(c)) * ns[RATE_NEAR_LATENCY] +
                log2(c->node_count) * ns[RATE_FAR_LATENCY]);
}

/* Recursive halving scatters the sums over a node's ranks and then over the nodes, and recursive
 * doubling gathers them again. */
double wire_sum(const plan_request *request, double floats)
{
    const cluster *c = &request->cluster;
    double on_node = ranks_on_node(c);
    peers shares = {1 - 1 / on_node, (1 - 1.0 / c->node_count) / on_node};
    return wire_transfer(request, shares, 2 * floats * sizeof(float)) +
           floats * request->profile.ns[RATE_SUMMED_FLOAT];
}
