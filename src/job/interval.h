/* Lengths of time, and job keys that are a number of steps, a time or "epoch". */
#ifndef SB_JOB_INTERVAL_H
#define SB_JOB_INTERVAL_H

#include "job/schema.h"

/* At most one is not zero. If all are, it is never. */
typedef struct interval {
    int64_t steps;
    double seconds;
    bool is_epoch;
} interval;

static inline bool interval_is_set(interval every)
{
    return every.steps > 0 || every.seconds > 0 || every.is_epoch;
}

extern const field_type INTERVAL;

#endif
