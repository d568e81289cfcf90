/* What the suites on whole training steps share. */
#ifndef SB_TESTS_NETWORKS_H
#define SB_TESTS_NETWORKS_H

#include "ranks/spy.h"
#include "step/network.h"

/* Collective. A network with the job's model, and the request for one. They last to the end of the
 * test. */
network_request request_for(sb_context *context, const sb_job *job, int64_t dense_inputs,
                            sb_dedup dedup);
network *new_network(sb_context *context, const sb_job *job, int64_t dense_inputs, sb_dedup dedup);

/* Collective. A context on the spy and on made-up nodes, which lasts to the end of the test. The
 * layouts, which repeat, are one node, a node for each rank, and three with uneven nodes. */
enum { NODE_LAYOUT_COUNT = 5 };
sb_context *context_on_nodes(spy *s, int layout);

/* The same, with all exchanges in two levels, whatever the nodes are. */
sb_context *relayed_context(spy *s, int layout);

/* Collective. Compares their bits. */
bool is_same_on_all_ranks(const float *values, int64_t count);

/* Collective. Whether any rank computed something once for each group, in the latest step. */
bool found_groups(const network *n);

/* How often the library and the tests have allocated since the last call. */
int64_t take_allocation_count(void);
int64_t take_allocated_bytes(void);

/* The allocation that brings that count to this number will fail. With 0, none will. */
void fail_allocation(int64_t number);

#endif
