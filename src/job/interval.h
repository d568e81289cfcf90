/* The type of job fields that are a number of steps, a length of time or "epoch". */
#ifndef SB_JOB_INTERVAL_H
#define SB_JOB_INTERVAL_H

#include "job/schema.h"

/* At most one member is set. With none, the interval never ends. */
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
