/* The cost model of communication, in nanoseconds on one rank while all ranks take part. */
#ifndef SB_PLAN_COST_WIRE_H
#define SB_PLAN_COST_WIRE_H

#include "plan/cost/request.h"

/* How many of a rank's peers are on its node, and how many are not. */
typedef struct peers {
    double near;
    double far;
} peers;

peers peers_of(const cluster *c);

/* The time of an exchange that sends each of those peers next to nothing. */
double wire_latency(const plan_request *request, peers with);

/* The same for an exchange among all ranks, in one level or in two. */
double wire_exchange_latency(const plan_request *request, bool is_relayed);

/* The time to move `bytes` between a rank and each of those peers. A node's ranks share its link.
 */
double wire_transfer(const plan_request *request, peers with, double bytes);

/* An all-reduce's latency, the time that its floats add to that, and the bytes in which a rank
 * receives its terms. */
double wire_sum_latency(const plan_request *request);
double wire_sum(const plan_request *request, double floats);
double wire_sum_bytes(const plan_request *request, double floats);

/* The whole time of a reduce-scatter and an all-gather, as comm/shared_sum.h does them. */
double wire_shared_sum(const plan_request *request, double floats, sb_dtype wire);

#endif
