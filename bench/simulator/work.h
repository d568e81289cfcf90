/* Measures a simulated rank's own work, in processor time, with the host's noise taken out.
 *
 * A *slice* is the work between two calls that the simulator sees. While steps make the same calls
 * from the same places, a slice is charged the least time that it has taken on this rank. Without
 * that, every step would wait for whichever rank the host disturbed most. */
#ifndef SB_BENCH_SIMULATOR_WORK_H
#define SB_BENCH_SIMULATOR_WORK_H

#include <time.h>

/* A reading of one of the real clocks. */
double host_seconds(clockid_t clock);

/* Starts a slice. Time since the last one ended is the simulator's, and is not charged. */
void work_begin_slice(void);

/* The seconds that the current slice has taken so far, noise included. */
double work_measured(void);

/* The seconds to charge for a slice that took `measured` and ended with a call from `site`. */
double work_without_noise(double measured, const void *site);

/* The next slice is a step's first. */
void work_begin_step(void);

#endif
