/* Reads times from numbers, and splits times into hours and weekdays. time_text.c reads text. */
#include "source/times.h"

#include "base/numbers.h"
#include "source/calendar.h"

/* Ten digits can be a Unix time too. Those that start with these years are Unix times of 2033 and
 * 2034, and the likelier reading is YYYYMMDDhh. */
static const int64_t FIRST_PACKED_HOUR = INT64_C(2000010100);
static const int64_t LAST_PACKED_HOUR = INT64_C(2032123123);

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
    if (!calendar_is_usual_year(date.year) || !calendar_start_of(date, &t->seconds)) {
        return false;
    }
    *t = (moment){t->seconds + clock, .has_clock = clock_pairs > 0, .has_day = true};
    return true;
}

bool time_from_digits(double number, moment *t)
{
    if (number < 1e7 || number >= 1e14 || number != floor(number)) {
        return false;
    }
    int64_t digits = (int64_t)number;
    if (number < 1e8 && read_packed(digits, 0, t)) {
        return true;
    }
    digits += number < 1e8 ? INT64_C(2000000000) : 0; /* the century of YYMMDDhh */
    return (digits >= FIRST_PACKED_HOUR && digits <= LAST_PACKED_HOUR &&
            read_packed(digits, 1, t)) ||
           read_packed(digits, 2, t) || read_packed(digits, 3, t);
}

moment time_from_number(double number)
{
    moment t;
    if (time_from_digits(number, &t)) {
        return t;
    }
    while (fabs(number) >= 1e11) {
        number /= 1000;
    }
    return (moment){number, .has_clock = true, .has_day = true};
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
