/* Reads a time from a cell. The caller adds file and line to errors. */
#ifndef SB_SOURCE_TIMES_H
#define SB_SOURCE_TIMES_H

#include "job/job.h"

enum { HOURS_IN_A_DAY = 24, DAYS_IN_A_WEEK = 7 };
enum { SECONDS_IN_AN_HOUR = 3600, SECONDS_IN_A_DAY = 86400 };

typedef struct moment {
    double seconds;  /* since 1970 in UTC. A time with no zone is taken as it stands. */
    bool has_clock;  /* false for a date or a month alone */
    bool has_day;    /* false for a clock or a month alone */
    double fraction; /* of the last second, with the digits that `seconds` has no room for */
} moment;

/* Reads a date, a clock, or both and perhaps a zone. False if the cell is none, if it is a plain
 * number, or if only `order` could tell its day from its month and that is ORDER_UNSTATED. */
bool time_from_text(span cell, date_order order, moment *t);

/* Reads digits as YYYYMMDD, with none to three of hh, mm and ss after them, or else as YYMMDDhh.
 * False if they are no such time. */
bool time_from_digits(double number, moment *t);

/* As time_from_digits, or else a Unix time, whose size tells whether it is in seconds,
 * milliseconds, microseconds or nanoseconds. The number is finite. */
moment time_from_number(double number);

/* The error for a cell that is neither text nor a number of those kinds. */
sb_status time_refuse(span cell);

int64_t time_hour(moment t);

/* Monday is 0. */
int64_t time_weekday(moment t);

#endif
