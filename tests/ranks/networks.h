/* What the suites on whole training steps share. */
#ifndef SB_TESTS_NETWORKS_H
#define SB_TESTS_NETWORKS_H

#include "step/network.h"

/* With the job's model. It lasts to the end of the test. */
network *new_network(sb_context *context, const sb_job *job, int64_t dense_inputs, sb_dedup dedup);

/* Collective. Whether any rank computed something once for each group, in the latest step. */
bool found_groups(const network *n);

/* How often the library and the tests have allocated since the last call. */
int64_t take_allocation_count(void);

#endif
