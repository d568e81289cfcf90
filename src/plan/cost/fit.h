/* Fits a profile to timings. */
#ifndef SB_PLAN_COST_FIT_H
#define SB_PLAN_COST_FIT_H

#include "plan/cost/profile.h"

/* Something that was timed, and how many units of each rate the cost model counts in it. */
typedef struct observation {
    double units[RATE_COUNT];
    double ns;
} observation;

/* Moves the rates to where the relative errors are least. Those that the timings cannot tell apart
 * keep their proportions, and those that no timing involves stay as they are. Returns the root mean
 * square of the errors. */
double profile_fit(const observation *observations, int64_t count, profile *p);

#endif
