/* Moves the messages of the collectives in flight through SimGrid, and charges the rank's core for
 * them. As in Open MPI, a round ends and the next begins only while the rank is inside MPI. */
#ifndef SB_BENCH_SIMULATOR_MESSAGES_H
#define SB_BENCH_SIMULATOR_MESSAGES_H

#include "schedule.h"

/* The number in one of the variables that bench/cluster sets. */
double setting(const char *name);

bool is_on_this_node(const schedule *s, int peer);

/* Lets simulated time pass for this rank. */
void spend(double seconds);

void messages_begin(schedule *s);

/* Does what can be done without waiting. */
void messages_progress(void);

/* Returns once `s` has ended, and moves the other collectives on meanwhile. */
void messages_wait(schedule *s);

#endif
