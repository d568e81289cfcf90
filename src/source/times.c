/* Parses dates, clocks and zones, and splits times into hours and weekdays. */
#include "source/times.h"

#include <math.h>
#include <string.h>
#include <time.h>

enum { SECONDS_IN_AN_HOUR = 3600, SECONDS_IN_A_DAY = 86400, FIRST_YEAR = 1900, LAST_YEAR = 2100 };

typedef struct calendar_date {
    int64_t year;
    int64_t month;
    int64_t day;
} calendar_date;

/* Removes the first byte if it is one of `bytes`, and returns it or 0. */
static char take_any(span *text, const char *bytes)
{
    if (text->length == 0 || !text->data[0] || !strchr(bytes, text->data[0])) {
        return 0;
    }
    text->length--;
    return *text->data++;
}

/* Removes up to `most` digits, and returns how many there were. */
static int take_digits(span *text, int most, int64_t *number)
{
    int count = 0;
    char digit = 0;
    for (*number = 0; count < most && (digit = take_any(text, "0123456789")); count++) {
        *number = *number * 10 + digit - '0';
    }
    return count;
}

/* False for a day that the calendar lacks. */
static bool start_of_day(calendar_date date, double *seconds)
{
    struct tm parts = {
        .tm_year = (int)date.year - 1900, .tm_mon = (int)date.month - 1, .tm_mday = (int)date.day};
    *seconds = (double)timegm(&parts);
    return parts.tm_mon == date.month - 1 && parts.tm_mday == date.day;
}

static bool take_date(span *text, date_order order, double *seconds)
{
    int64_t first = 0;
    int64_t second = 0;
    int64_t third = 0;
    int first_digits = take_digits(text, 4, &first);
    char mark[] = {take_any(text, "-/."), 0};
    if (first_digits == 0 || !take_digits(text, 2, &second) || !take_any(text, mark)) {
        return false;
    }
    if (first_digits == 4) {
        return take_digits(text, 2, &third) &&
               start_of_day((calendar_date){first, second, third}, seconds);
    }
    bool is_day_first = order == ORDER_DAY_FIRST || (order == ORDER_UNSTATED && mark[0] == '.');
    return take_digits(text, 4, &third) == 4 && (is_day_first || order == ORDER_MONTH_FIRST) &&
           start_of_day(is_day_first ? (calendar_date){third, second, first}
                                     : (calendar_date){third, first, second},
                        seconds);
}

static bool take_clock(span *text, double *seconds)
{
    int64_t hour = 0;
    int64_t minute = 0;
    int64_t second = 0;
    int64_t fraction = 0;
    int places = 0;
    bool is_ok =
        take_digits(text, 2, &hour) && take_any(text, ":") && take_digits(text, 2, &minute) == 2;
    if (take_any(text, ":")) {
        is_ok &= take_digits(text, 2, &second) == 2;
        places = take_any(text, ".,") ? take_digits(text, 9, &fraction) : 0;
    }
    *seconds += (double)(hour * SECONDS_IN_AN_HOUR + minute * 60 + second) +
                (double)fraction / pow(10, places);
    return is_ok && hour < HOURS_IN_A_DAY && minute < 60 && second <= 60;
}

static bool read_zone(span text, double *seconds)
{
    int64_t hours = 0;
    int64_t minutes = 0;
    take_any(&text, " ");
    char sign = take_any(&text, "+-");
    if (!sign) {
        return text.length == 0 || span_equals_folded(text, span_of("Z")) ||
               span_equals_folded(text, span_of("UTC"));
    }
    bool has_hours = take_digits(&text, 2, &hours) == 2;
    take_any(&text, ":");
    take_digits(&text, 2, &minutes);
    *seconds -= (double)((sign == '-' ? -1 : 1) * (hours * SECONDS_IN_AN_HOUR + minutes * 60));
    return has_hours && text.length == 0;
}

bool time_from_text(span cell, date_order order, moment *t)
{
    if (!take_date(&cell, order, &t->seconds)) {
        return false;
    }
    t->has_clock = cell.length > 0;
    return !t->has_clock || (take_any(&cell, "Tt ") && take_clock(&cell, &t->seconds) &&
                             read_zone(cell, &t->seconds));
}

/* Reads YYYYMMDD, and then `clock_pairs` pairs of digits: the hour, the minute and the second. */
static bool read_packed(int64_t digits, int clock_pairs, moment *t)
{
    double clock = 0;
    for (int pair = clock_pairs; pair > 0; pair--, digits /= 100) {
        if (digits % 100 >= (pair == 1 ? HOURS_IN_A_DAY : 60)) {
            return false;
        }
        clock += (double)(digits % 100) * pow(60, 3 - pair);
    }
    calendar_date date = {digits / 10000, digits / 100 % 100, digits % 100};
    if (date.year < FIRST_YEAR || date.year > LAST_YEAR || !start_of_day(date, &t->seconds)) {
        return false;
    }
    *t = (moment){t->seconds + clock, clock_pairs > 0};
    return true;
}

/* Ten digits are a Unix time, and not YYYYMMDDHH. */
moment time_from_number(double number)
{
    moment t = {0};
    int64_t digits = number > 0 && number < 1e14 && number == floor(number) ? (int64_t)number : 0;
    if (read_packed(digits, 0, &t) || read_packed(digits, 2, &t) || read_packed(digits, 3, &t)) {
        return t;
    }
    for (t = (moment){number, true}; fabs(t.seconds) >= 1e11;) {
        t.seconds /= 1000;
    }
    return t;
}

sb_status time_refuse(span cell)
{
    moment t;
    if (time_from_text(cell, ORDER_DAY_FIRST, &t) || time_from_text(cell, ORDER_MONTH_FIRST, &t)) {
        return REFUSE(QUOTED " is a date only with the right order of day and month; set "
                             "data.date_order to day_first or month_first",
                      QUOTE(cell));
    }
    return REFUSE(QUOTED " is not a time; write it as 2024-01-31 18:30:00 or as a Unix time, or "
                         "list it under data.missing",
                  QUOTE(cell));
}

/* How many whole units have passed in the current cycle of `cycle` units. */
static int64_t place_in_cycle(double seconds, double unit, int64_t cycle)
{
    return ((int64_t)floor(seconds / unit) % cycle + cycle) % cycle;
}

int64_t time_hour(moment t)
{
    return place_in_cycle(t.seconds, SECONDS_IN_AN_HOUR, HOURS_IN_A_DAY);
}

/* 1970 began on a Thursday. */
int64_t time_weekday(moment t)
{
    return place_in_cycle(t.seconds + 3 * SECONDS_IN_A_DAY, SECONDS_IN_A_DAY, DAYS_IN_A_WEEK);
}
