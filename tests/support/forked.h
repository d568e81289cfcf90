/* A transport with no MPI in it, between forked processes. It uses only the public header.
 *
 * It is as awkward as transport.h allows, so that misuse shows. Data moves only in `test`, and no
 * request is complete at its first test. A receive buffer holds poison until its collective is
 * complete. A collective fails if its buffers or counts change in flight, or if two ranks are in
 * different collectives or disagree on a block's size. */
#ifndef SB_TESTS_FORKED_H
#define SB_TESTS_FORKED_H

#include <shardbag/transport.h>

/* Forks `count` ranks, and returns in each. The parent waits for them and exits, with a failure if
 * any failed. If one is killed by a signal, so are the others. Call it before any thread starts. */
void fork_ranks(int count);

/* A new transport of all the ranks. Each must ask for as many, in the same order. */
sb_transport forked_transport(void);

#endif
