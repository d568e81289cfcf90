/* Accounts for a rank's time and the bytes that it sends, by activity. A rank has one activity at
 * any moment. */
#ifndef SB_BASE_METER_H
#define SB_BASE_METER_H

#include "base/clock.h"
#include "base/numbers.h"

typedef enum activity {
    DOING_OTHER, /* these two are no part of a step */
    DOING_CHECKPOINT,
    DOING_READ,
    DOING_VALIDATE,
    DOING_DEDUP,
    DOING_BUCKET,
    DOING_INPUT_DIST,
    DOING_POOL,
    DOING_OUTPUT_DIST,
    DOING_EXPAND,
    DOING_DENSE,
    DOING_DENSE_SUM,
    DOING_REDUCE,
    DOING_GRAD_DIST,
    DOING_UPDATE,
    DOING_SQUARE_DIST,
    DOING_REPLICA_SUM,
    DOING_WAIT,
    ACTIVITY_COUNT
} activity;

extern const char *const ACTIVITY_NAMES[ACTIVITY_COUNT];

typedef struct meter_totals {
    double seconds[ACTIVITY_COUNT];
    double bytes[ACTIVITY_COUNT];
} meter_totals;

/* A stretch of the rank's own time, or the time for which a transfer was in flight. */
typedef struct event {
    double start; /* by clock_seconds */
    double end;
    activity what;
    int32_t is_transfer;
} event;

/* Zero is ready, and keeps no events. */
typedef struct meter {
    activity current;
    double since;
    meter_totals spent;
    event *events; /* recorded until `event_room` is full */
    int64_t event_count;
    int64_t event_room;
} meter;

/* Ends the current activity at `time`, or at its start if that is later, and returns it. */
activity meter_switch_at(meter *m, activity next, double time);

static inline activity meter_switch(meter *m, activity next)
{
    return meter_switch_at(m, next, clock_seconds());
}

void meter_note(meter *m, event noted);

/* Switches to DOING_OTHER, returns the totals, and resets them. */
meter_totals meter_take(meter *m);

#endif
