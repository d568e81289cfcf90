/* Lengths of time, and job keys that are a number of steps or a time. */
#ifndef SB_JOB_INTERVAL_H
#define SB_JOB_INTERVAL_H

#include "job/schema.h"

/* At most one is not zero. If both are, it is never. */
typedef struct interval {
    int64_t steps;
    double seconds;
} interval;

extern const field_type INTERVAL;

#endif
