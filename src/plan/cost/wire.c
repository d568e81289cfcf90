/* Prices communication by latency and bandwidth, within a node and between nodes. */
#include "plan/cost/wire.h"

static double ranks_on_node(const cluster *c)
{
    return (double)c->rank_count / c->node_count;
}

peers peers_of(const cluster *c)
{
    return (peers){ranks_on_node(c) - 1, c->rank_count - ranks_on_node(c)};
}

/* Messages overlap, so each after the first adds only its overhead. */
static double messages_ns(double count, double latency, double overhead)
{
    return fmin(count, 1) * latency + fmax(count - 1, 0) * overhead;
}

double wire_latency(const plan_request *request, peers with)
{
    const double *ns = request->profile.ns;
    return (with.near + with.far > 0 ? ns[RATE_COLLECTIVE] : 0) +
           messages_ns(with.near, ns[RATE_NEAR_LATENCY], ns[RATE_NEAR_MESSAGE]) +
           messages_ns(with.far, ns[RATE_FAR_LATENCY], ns[RATE_FAR_MESSAGE]);
}

double wire_exchange_latency(const plan_request *request, bool is_relayed)
{
    peers all = peers_of(&request->cluster);
    if (!is_relayed) {
        return wire_latency(request, all);
    }
    return wire_latency(request, (peers){.near = all.near}) +
           wire_latency(request, (peers){.far = request->cluster.node_count - 1});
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
    return (c->rank_count > 1 ? ns[RATE_COLLECTIVE] : 0) +
           2 * (log2(ranks_on_node(c)) * ns[RATE_NEAR_LATENCY] +
                log2(c->node_count) * ns[RATE_FAR_LATENCY]);
}

/* The fractions of an array that a rank sends to scatter its sums: first over its node's ranks, and
 * then over the nodes. To gather them it sends as much again. */
static peers scattered_fractions(const cluster *c)
{
    return (peers){1 - 1 / ranks_on_node(c), (1 - 1.0 / c->node_count) / ranks_on_node(c)};
}

double wire_sum(const plan_request *request, double floats)
{
    return wire_transfer(request, scattered_fractions(&request->cluster), 2 * floats * WORD_BYTES) +
           floats * request->profile.ns[RATE_SUMMED_FLOAT];
}

/* Only the scatter's last level may be bf16. Adding a term is half the work on a partial sum, which
 * also has a gradient. */
double wire_shared_sum(const plan_request *request, double floats, sb_dtype wire)
{
    peers all = scattered_fractions(&request->cluster);
    peers last = all.far > 0 ? (peers){.far = all.far} : all;
    double added = (all.near + all.far) * floats;
    return 2 * wire_exchange_latency(request, true) +
           wire_transfer(request, all, 2 * floats * WORD_BYTES) -
           wire_transfer(request, last, floats * (double)(WORD_BYTES - dtype_bytes(wire))) +
           on_threads(request, added * request->profile.ns[RATE_PARTIAL_FLOAT] / 2);
}

double wire_sum_bytes(const plan_request *request, double floats)
{
    return request->cluster.rank_count > 1 ? floats * WORD_BYTES : 0;
}
