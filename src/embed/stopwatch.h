/* Where a step's time goes on this rank. */
#ifndef SB_EMBED_STOPWATCH_H
#define SB_EMBED_STOPWATCH_H

#include "core/clock.h"

typedef enum phase {
    PHASE_VALIDATE,
    PHASE_DEDUP,
    PHASE_HOME,     /* from samples to parcels and back */
    PHASE_OWNER,    /* pooling and updates */
    PHASE_EXCHANGE, /* with the wait for other ranks */
    PHASE_COUNT
} phase;

typedef struct stopwatch {
    double lap_start;
    double seconds[PHASE_COUNT];
} stopwatch;

static inline void stopwatch_reset(stopwatch *watch)
{
    *watch = (stopwatch){.lap_start = clock_seconds()};
}

/* Leaves out the time since the last lap. */
static inline void stopwatch_resume(stopwatch *watch)
{
    watch->lap_start = clock_seconds();
}

/* Books the time since the last lap to a phase. */
static inline void stopwatch_lap(stopwatch *watch, phase ended)
{
    double start = watch->lap_start;
    watch->lap_start = clock_seconds();
    watch->seconds[ended] += watch->lap_start - start;
}

#endif
