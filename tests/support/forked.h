/* Ranks with no MPI: forked processes that share memory. */
#ifndef SB_TESTS_FORKED_H
#define SB_TESTS_FORKED_H

#include <shardbag/transport.h>

/* Forks `count` ranks, and returns in each. The parent waits for them and exits, with a failure if
 * any failed. If one is killed by a signal, so are the others. Call it before any thread starts. */
void fork_ranks(int count);

/* Collective. A new context of all the ranks, whose transport is strict. */
sb_status forked_context(const sb_context_options *options, sb_context **context);

#endif
