/* Reads a time from a cell. The caller adds file and line to errors. */
#ifndef SB_SOURCE_TIMES_H
#define SB_SOURCE_TIMES_H

#include "job/job.h"

enum { HOURS_IN_A_DAY = 24, DAYS_IN_A_WEEK = 7 };

typedef struct moment {
    double seconds; /* since 1970 in UTC. A time with no zone is taken as it stands. */
    bool has_clock; /* otherwise it is a date alone */
} moment;

/* Reads a date, perhaps with a clock and a zone. False if the cell is none, or if only `order`
 * could tell its day from its month and that is ORDER_UNSTATED. */
bool time_from_text(span cell, date_order order, moment *t);

/* Reads digits such as 20240131 or 20240131235959, or else a Unix time, whose size tells whether it
 * is in seconds, milliseconds, microseconds or nanoseconds. */
moment time_from_number(double number);

/* The error for a cell that is neither of those. */
sb_status time_refuse(span cell);

int64_t time_hour(moment t);

/* Monday is 0. */
int64_t time_weekday(moment t);

#endif
