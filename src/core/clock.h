/* Elapsed time. */
#ifndef SB_CORE_CLOCK_H
#define SB_CORE_CLOCK_H

#include <time.h>

/* Seconds from an arbitrary start, never running backwards. */
static inline double clock_seconds(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}

#endif
