/* Moves the messages of the collectives in flight in simulated time, and charges the rank's core
 * for them. As in Open MPI, a round ends and the next begins only while the rank is inside MPI. */
#ifndef SB_BENCH_SIMULATOR_MESSAGES_H
#define SB_BENCH_SIMULATOR_MESSAGES_H

#include "schedule.h"

/* Lets simulated time pass for this rank. */
void spend(double seconds);

void messages_begin(schedule *s);

/* Does what can be done without waiting. */
void messages_progress(void);

/* Returns once `s` has ended, and moves the other collectives on meanwhile. */
void messages_wait(schedule *s);

#endif
