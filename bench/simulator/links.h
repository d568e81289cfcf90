/* The links between the nodes and the switch, which SimGrid shares fairly among a node's ranks.
 *
 * With a flow for each message, SimGrid would take seconds for one exchange of 64 ranks, and far
 * longer for 256. So messages have only latency, and a round's bytes are two flows of each rank:
 * one that leaves its node and one that enters it. */
#ifndef SB_BENCH_SIMULATOR_LINKS_H
#define SB_BENCH_SIMULATOR_LINKS_H

#include <stdint.h>

typedef enum direction { LEAVING, ENTERING, DIRECTIONS } direction;

typedef struct flow flow;

/* NULL for no bytes. */
flow *flow_begin(int node, direction way, int64_t bytes);

/* The least time that the flow may still take. At zero it has ended, and `*f` is NULL. */
double flow_seconds_left(flow **f);

#endif
