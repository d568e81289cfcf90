/* Parses dates, clocks and zones, with English names. strptime would need a format for each
 * spelling, and follows the locale. Each take_ function removes what it reads from the text. */
#include "base/numbers.h"
#include "source/calendar.h"
#include "source/times.h"

enum { ABBREVIATION_LETTERS = 3, FIRST_SHORT_YEAR = 69 /* as in POSIX, 68 is 2068 */ };

static const char *const MONTHS[] = {"january",   "february", "march",    "april",
                                     "may",       "june",     "july",     "august",
                                     "september", "october",  "november", "december"};
static const char *const WEEKDAYS[] = {"monday", "tuesday",  "wednesday", "thursday",
                                       "friday", "saturday", "sunday"};

/* CST, IST and BST each stand for several zones, so they are not here. */
static const struct {
    const char *name;
    int hours;
} ZONES[] = {{"", 0},     {"Z", 0},    {"UTC", 0},  {"GMT", 0},  {"CET", 1},
             {"CEST", 2}, {"JST", 9},  {"EDT", -4}, {"EST", -5}, {"CDT", -5},
             {"MDT", -6}, {"MST", -7}, {"PDT", -7}, {"PST", -8}};

/* Removes the first byte if it is one of `bytes`, and returns it or 0. */
static char take_any(span *text, const char *bytes)
{
    if (text->length == 0 || !is_one_of(text->data[0], bytes)) {
        return 0;
    }
    text->length--;
    return *text->data++;
}

/* Ignores letter case. */
static bool take_prefix(span *text, const char *prefix)
{
    span wanted = span_of(prefix);
    if (!span_equals_folded((span){text->data, min64(text->length, wanted.length)}, wanted)) {
        return false;
    }
    *text = (span){text->data + wanted.length, text->length - wanted.length};
    return true;
}

/* Unicode's locale data puts a narrow no-break space before AM and PM. */
static bool take_spaces(span *text)
{
    int64_t before = text->length;
    *text = span_trim(*text);
    take_prefix(text, "\xe2\x80\xaf");
    return text->length < before;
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

static span take_letters(span *text)
{
    span word = {text->data, 0};
    while (word.length < text->length && (word.data[word.length] | ' ') >= 'a' &&
           (word.data[word.length] | ' ') <= 'z') {
        word.length++;
    }
    *text = (span){text->data + word.length, text->length - word.length};
    return word;
}

/* Removes one of the names, or an abbreviation of it, and returns its number from 1, or 0. */
static int64_t take_name(span *text, const char *const *names, int64_t count)
{
    span rest = *text;
    span word = take_letters(&rest);
    for (int64_t i = 0; word.length >= ABBREVIATION_LETTERS && i < count; i++) {
        span name = {names[i], min64(word.length, (int64_t)strlen(names[i]))};
        if (span_equals_folded(word, name)) {
            *text = rest;
            return i + 1;
        }
    }
    return 0;
}

/* One of the numbers in a date. */
typedef struct date_part {
    int64_t value;
    int digits; /* 0 for the name of a month */
    char mark;  /* the punctuation before it, or 0 */
} date_part;

static bool take_date_part(span *text, bool is_first, date_part *part)
{
    if (!is_first) {
        part->mark = take_any(text, "-/.,");
        take_spaces(text);
    }
    part->digits = take_digits(text, 4, &part->value);
    if (part->digits == 0) {
        part->value = take_name(text, MONTHS, COUNT_OF(MONTHS));
        return part->value > 0;
    }
    bool is_ordinal = take_prefix(text, "st") || take_prefix(text, "nd") ||
                      take_prefix(text, "rd") || take_prefix(text, "th");
    return part->digits <= 2 || (part->digits == 4 && !is_ordinal);
}

static bool start_of_day(date_part year, date_part month, date_part day, moment *t)
{
    int64_t century = year.digits == 4 ? 0 : year.value < FIRST_SHORT_YEAR ? 2000 : 1900;
    t->has_day = true;
    return year.digits >= 2 && month.digits <= 2 && day.digits >= 1 && day.digits <= 2 &&
           calendar_start_of((calendar_date){century + year.value, month.value, day.value},
                             &t->seconds);
}

/* Dots put the day first unless `order` says otherwise. 1.2.24 is likelier a version. */
static bool read_date(const date_part p[3], date_order order, moment *t)
{
    bool has_name = p[0].digits == 0 || p[1].digits == 0;
    if (!has_name && (!p[1].mark || p[1].mark == ',' || p[1].mark != p[2].mark)) {
        return false;
    }
    if (p[0].digits == 4) {
        return start_of_day(p[0], p[1], p[2], t);
    }
    if (has_name) {
        order = p[0].digits == 0 ? ORDER_MONTH_FIRST : ORDER_DAY_FIRST;
    } else if (p[1].mark == '.') {
        if (p[2].digits == 2 && p[0].digits + p[1].digits < 4) {
            return false;
        }
        order = order == ORDER_UNSTATED ? ORDER_DAY_FIRST : order;
    }
    return order == ORDER_DAY_FIRST
               ? start_of_day(p[2], p[1], p[0], t)
               : order == ORDER_MONTH_FIRST && start_of_day(p[2], p[0], p[1], t);
}

/* As in 2024-01 or Jan 2024. */
static bool read_month(const date_part p[2], moment *t)
{
    bool is_year_first = p[1].digits == 2 && (p[1].mark == '-' || p[1].mark == '/');
    calendar_date date = {p[!is_year_first].value, p[is_year_first].value, 1};
    return (is_year_first || p[0].digits == 0) && calendar_is_usual_year(date.year) &&
           calendar_start_of(date, &t->seconds);
}

/* Applies any AM or PM to the hour. */
static bool take_half_of_day(span *text, int64_t *hour)
{
    span rest = *text;
    take_spaces(&rest);
    char half = take_any(&rest, "AaPp");
    if (!half || !(take_prefix(&rest, "m") || take_prefix(&rest, ".m."))) {
        return true;
    }
    *text = rest;
    bool is_valid = *hour <= 12;
    *hour = *hour % 12 + (half == 'P' || half == 'p' ? 12 : 0);
    return is_valid;
}

/* Takes 18, 18:30 or 18:30:00.25, with colons, with dots as Oracle has them, or with neither. */
static bool take_clock(span *text, moment *t)
{
    int64_t parts[3] = {0}; /* the hour, the minute and the second */
    bool is_ok = take_digits(text, 2, &parts[0]) > 0;
    for (int i = 1; i < COUNT_OF(parts); i++) {
        bool has_mark = take_any(text, ":.");
        int digits = take_digits(text, 2, &parts[i]);
        is_ok &= digits == 2 || (digits == 0 && !has_mark);
        if (i == 2 && digits == 2 && take_any(text, ".,")) {
            int64_t fraction = 0;
            int places = take_digits(text, 12, &fraction);
            t->fraction = (double)fraction / pow(10, places);
            t->seconds += t->fraction;
        }
    }
    is_ok &= take_half_of_day(text, &parts[0]);
    int64_t seconds = parts[0] * SECONDS_IN_AN_HOUR + parts[1] * 60 + parts[2];
    t->seconds += (double)seconds;
    t->has_clock = true;
    return is_ok && parts[1] < 60 && parts[2] <= 60 && seconds <= SECONDS_IN_A_DAY;
}

static bool take_zone_name(span *text, moment *t)
{
    span name = take_letters(text);
    for (int i = 0; i < COUNT_OF(ZONES); i++) {
        if (span_equals_folded(name, span_of(ZONES[i].name))) {
            t->seconds -= ZONES[i].hours * SECONDS_IN_AN_HOUR;
            return true;
        }
    }
    return false;
}

/* Go, Java and JavaScript follow an offset with the zone's name, which adds nothing. */
static void skip_zone_remark(span *text)
{
    take_spaces(text);
    if (take_any(text, "[(")) {
        text->length = 0;
    }
    take_letters(text);
}

/* Takes a name, an offset, both as in GMT+1, or nothing. */
static bool take_zone(span *text, moment *t)
{
    take_spaces(text);
    if (!take_zone_name(text, t)) {
        return false;
    }
    char sign = take_any(text, "+-");
    if (!sign) {
        return true;
    }
    int64_t hours = 0;
    int64_t minutes = 0;
    bool is_ok = take_digits(text, 2, &hours) > 0;
    take_any(text, ":");
    is_ok &= take_digits(text, 2, &minutes) != 1;
    t->seconds -= (double)((sign == '-' ? -1 : 1) * (hours * SECONDS_IN_AN_HOUR + minutes * 60));
    skip_zone_remark(text);
    return is_ok && hours < HOURS_IN_A_DAY && minutes < 60;
}

static bool starts_with_clock(span text)
{
    int64_t hour = 0;
    take_spaces(&text);
    return take_digits(&text, 2, &hour) && take_any(&text, ":");
}

/* Reads all that follows a date, or a clock alone. */
static bool read_clock(span text, moment *t)
{
    return take_clock(&text, t) && take_zone(&text, t) && text.length == 0;
}

static bool read_after_date(span text, moment *t)
{
    if (text.length == 0) {
        return true;
    }
    bool is_parted = take_any(&text, "Tt,:_");
    is_parted |= take_spaces(&text);
    take_prefix(&text, "at ");
    return is_parted && read_clock(text, t);
}

/* As in 20240131T183000Z. */
static bool read_basic(span text, moment *t)
{
    int64_t digits = 0;
    return take_digits(&text, 8, &digits) == 8 && take_any(&text, "T _") &&
           time_from_digits((double)digits, t) && !t->has_clock && read_clock(text, t);
}

/* As date(1) prints it: Jan 31 18:30:00 UTC 2024. `text` starts after the day. */
static bool read_year_last(span text, const date_part p[2], moment *t)
{
    moment clock = {0};
    date_part year = {0};
    take_spaces(&text);
    bool is_ok = p[0].digits == 0 && take_clock(&text, &clock) && take_zone(&text, &clock) &&
                 take_date_part(&text, false, &year) && year.digits == 4 && text.length == 0 &&
                 start_of_day(year, p[0], p[1], t);
    t->seconds += clock.seconds;
    t->fraction = clock.fraction;
    t->has_clock = true;
    return is_ok;
}

static bool read_date_and_clock(span text, date_order order, moment *t)
{
    date_part parts[3] = {0};
    *t = (moment){0};
    if (!take_date_part(&text, true, &parts[0]) || !take_date_part(&text, false, &parts[1])) {
        return false;
    }
    if (text.length == 0) {
        return read_month(parts, t);
    }
    if (starts_with_clock(text)) {
        return read_year_last(text, parts, t);
    }
    return take_date_part(&text, false, &parts[2]) && read_date(parts, order, t) &&
           read_after_date(text, t);
}

bool time_from_text(span cell, date_order order, moment *t)
{
    *t = (moment){0};
    if (cell.length > 2 && cell.data[0] == '[' && cell.data[cell.length - 1] == ']') {
        cell = (span){cell.data + 1, cell.length - 2}; /* as in a web server's log */
    }
    if (take_name(&cell, WEEKDAYS, COUNT_OF(WEEKDAYS))) {
        take_any(&cell, ",");
        take_spaces(&cell);
    }
    return starts_with_clock(cell) ? read_clock(cell, t)
                                   : read_basic(cell, t) || read_date_and_clock(cell, order, t);
}

sb_status time_refuse(span cell)
{
    moment t;
    if (time_from_text(cell, ORDER_DAY_FIRST, &t) || time_from_text(cell, ORDER_MONTH_FIRST, &t)) {
        return REFUSE(QUOTED " is a date only with the right order of day and month; set "
                             "data.date_order to day_first or month_first",
                      QUOTE(cell));
    }
    return REFUSE(QUOTED
                  " is not a time; write it as 2024-01-31 18:30:00, with any zone as +01:00, "
                  "or as a Unix time, or list it under data.missing",
                  QUOTE(cell));
}
