/* Turns days of the Gregorian calendar into Unix times. */
#ifndef SB_SOURCE_CALENDAR_H
#define SB_SOURCE_CALENDAR_H

#include <stdbool.h>
#include <stdint.h>
#include <time.h>

typedef struct calendar_date {
    int64_t year; /* up to 9999 */
    int64_t month;
    int64_t day; /* this and the month count from 1, and are below 100 */
} calendar_date;

/* False for a day that the calendar lacks. */
static inline bool calendar_start_of(calendar_date date, double *seconds)
{
    struct tm parts = {
        .tm_year = (int)date.year - 1900, .tm_mon = (int)date.month - 1, .tm_mday = (int)date.day};
    *seconds = (double)timegm(&parts);
    return parts.tm_mon == date.month - 1 && parts.tm_mday == date.day;
}

/* Where few digits must show that they are a date, only such a year counts. */
static inline bool calendar_is_usual_year(int64_t year)
{
    return year >= 1900 && year <= 2100;
}

#endif
