/* Tells times from text, ids and amounts, and gives them tables of hours and weekdays. */
#include "starter/time_columns.h"

#include "source/times.h"
#include "source/values.h"
#include "starter/dependence.h"

/* The Unix times that a log is expected to have: from 1990 to 2038. */
static const double FIRST_LOG_TIME = 631152000;
static const double LAST_LOG_TIME = 2147483647;
static const double SECONDS_IN_A_YEAR = 365.25 * SECONDS_IN_A_DAY;

enum { PROBED_VALUES = 100, MAX_STRAY_VALUES = 40, SHORT_DATE_BYTES = 8 };

static bool reads_in(span cell, date_order order)
{
    moment t;
    return time_from_text(cell, order, &t);
}

/* The two digits at the start of the text, or -1. */
static int pair_at(const char *text)
{
    return is_digit(text[0]) && is_digit(text[1]) ? (text[0] - '0') * 10 + text[1] - '0' : -1;
}

/* 24/01/31 would pass for a day of 2031. It shows in a first number that varies much less than the
 * last, which is never above 31. */
static bool has_short_year_first(const excerpt_column *c)
{
    uint32_t firsts = 0;
    uint32_t lasts = 0;
    for (int64_t value = 1; value < column_value_count(c); value++) {
        span cell = column_value(c, value);
        if (cell.length < SHORT_DATE_BYTES || !is_digit(cell.data[0])) {
            continue;
        }
        int first = pair_at(cell.data);
        int last = pair_at(cell.data + 6);
        if (first < 0 || last < 1 || last > 31 || is_digit(cell.data[2]) ||
            pair_at(cell.data + 3) < 0 ||
            (cell.length > SHORT_DATE_BYTES && is_digit(cell.data[SHORT_DATE_BYTES])) ||
            cell.data[2] == ':') {
            return false;
        }
        firsts |= UINT32_C(1) << first % 32;
        lasts |= UINT32_C(1) << last;
    }
    return __builtin_popcount(lasts) >= 5 + 2 * (__builtin_popcount(firsts) - 1);
}

/* Stops at a date that starts with its year, since the rest will too. */
static date_order order_shown_by(const excerpt_column *c)
{
    int64_t strays = 0;
    for (int64_t value = 1; value < column_value_count(c) && strays < MAX_STRAY_VALUES; value++) {
        span cell = column_value(c, value);
        bool is_day_first = reads_in(cell, ORDER_DAY_FIRST);
        bool is_month_first = reads_in(cell, ORDER_MONTH_FIRST);
        if (is_day_first != is_month_first) {
            bool is_needed =
                strays <= value / 2 && !reads_in(cell, ORDER_UNSTATED) && !has_short_year_first(c);
            return !is_needed ? ORDER_UNSTATED : is_day_first ? ORDER_DAY_FIRST : ORDER_MONTH_FIRST;
        }
        if (is_day_first && pair_at(cell.data) >= 0 && is_digit(cell.data[2])) {
            break;
        }
        strays += !is_day_first;
    }
    return ORDER_UNSTATED;
}

date_order time_columns_show_order(const data_excerpt *x)
{
    date_order order = ORDER_UNSTATED;
    for (int64_t i = x->label_count; order == ORDER_UNSTATED && i < x->column_count; i++) {
        order = order_shown_by(&x->columns[i]);
    }
    return order;
}

bool times_are_old(const data_excerpt *x, const ranking *seconds)
{
    return ranking_quantile(seconds, 0.05) < FIRST_LOG_TIME && !ranking_follows(x, seconds, NULL);
}

static int places_taken(const ranking *seconds, int64_t (*place_of)(moment))
{
    uint32_t places = 0;
    for (int64_t rank = 0; rank < seconds->distinct; rank++) {
        places |= UINT32_C(1) << place_of((moment){.seconds = seconds->numbers[rank].number});
    }
    return __builtin_popcount(places);
}

/* A table that training sees one row of would only shift the scores of later data. */
static void make_time(role *r, const ranking *seconds, moment example)
{
    *r = (role){r->column,
                KIND_TIME,
                .order = *seconds,
                .marks = seconds->marks,
                .has_clock = example.has_clock,
                .has_day = example.has_day};
    r->has_hours = r->has_clock && places_taken(seconds, time_hour) > 1;
    r->has_weekdays = r->has_day && places_taken(seconds, time_weekday) > 1;
    if (!r->has_hours && !r->has_weekdays) {
        r->remark = "has times that differ in neither hour nor weekday, so it is no input";
    }
}

static bool read_text_time(span cell, const void *order, double *seconds)
{
    moment t;
    bool is_time = time_from_text(cell, *(const date_order *)order, &t);
    *seconds = t.seconds;
    return is_time;
}

/* Has a clock or a day if any of the column's first values has. */
static moment text_example(const excerpt_column *c, date_order order)
{
    moment example = {0};
    for (int64_t value = 1; value <= min64(column_distinct(c), PROBED_VALUES); value++) {
        moment t;
        bool is_time = time_from_text(column_value(c, value), order, &t);
        example.has_clock |= is_time && t.has_clock;
        example.has_day |= is_time && t.has_day;
    }
    return example;
}

/* Whether it reads in some order, or at least has a year and a clock. */
static bool is_like_a_time(span cell)
{
    bool has_year = false;
    bool has_clock = false;
    for (int64_t i = 0; cell.length < 48 && i + 4 <= cell.length; i++) {
        const char *at = cell.data + i;
        has_year |= (pair_at(at) == 19 || pair_at(at) == 20) && pair_at(at + 2) >= 0 &&
                    (i == 0 || !is_digit(at[-1])) && (i + 4 == cell.length || !is_digit(at[4]));
        has_clock |= is_digit(at[0]) && at[1] == ':' && pair_at(at + 2) >= 0;
    }
    return (has_year && has_clock) || reads_in(cell, ORDER_DAY_FIRST) ||
           reads_in(cell, ORDER_MONTH_FIRST);
}

static bool is_mostly_like_times(const excerpt_column *c)
{
    int64_t probed = min64(column_distinct(c), PROBED_VALUES);
    int64_t likely = 0;
    for (int64_t value = 1; value <= probed; value++) {
        likely += is_like_a_time(column_value(c, value));
    }
    return likely > probed * 3 / 4;
}

static sb_status leave_out_unreadable(const evidence *e, role *r, date_order order)
{
    const excerpt_column *c = r->column;
    int64_t value = 1;
    while (value < column_distinct(c) &&
           (reads_in(column_value(c, value), order) || is_null_mark(column_value(c, value)))) {
        value++;
    }
    span cell = column_value(c, value);
    const char *advice = "; write times as 2024-01-31 18:30:00, with any zone as +01:00";
    if (reads_in(cell, ORDER_DAY_FIRST) || reads_in(cell, ORDER_MONTH_FIRST)) {
        advice = order == ORDER_UNSTATED
                     ? ", and none shows which of day and month comes first; give init --set "
                       "data.date_order=day_first or month_first"
                     : ", against the order of day and month in other dates; write them all alike";
    }
    role_leave_out(r, NULL);
    return role_warn(e, r, "has times such as ", cell, advice);
}

/* Clocks alone are durations if some are no times of day, or most lie in the first hour. */
static bool are_durations(const ranking *seconds, moment example)
{
    return example.has_clock && !example.has_day &&
           (seconds->distinct == 0 || ranking_quantile(seconds, 0.5) < SECONDS_IN_AN_HOUR);
}

sb_status time_column_from_text(const evidence *e, role *r)
{
    date_order order = e->excerpt->config->date_order;
    ranking seconds;
    SB_TRY(ranking_create(e->memory, r->column, read_text_time, &order, &seconds));
    if (seconds.distinct == 0 && !is_mostly_like_times(r->column)) {
        return SB_OK;
    }
    if (has_short_year_first(r->column)) {
        role_leave_out(r, NULL);
        return role_warn(e, r, "has dates such as ", column_value(r->column, 1),
                         ", which seem to start with the year; write it with four digits");
    }
    moment example = text_example(r->column, order);
    if (are_durations(&seconds, example)) {
        role_leave_out(r, NULL);
        return role_warn(e, r, "has durations such as ", column_value(r->column, 1),
                         "; write them as numbers of seconds");
    }
    if (seconds.distinct == 0) {
        return leave_out_unreadable(e, r, order);
    }
    make_time(r, &seconds, example);
    if (r->has_day && times_are_old(e->excerpt, &seconds)) {
        role_leave_out(r, NULL);
        role_note_doubt(
            r, "has dates long past, as of births or releases; their year could be an input");
    }
    return SB_OK;
}

static bool means_no_time(double number)
{
    return number == 0 || number == -1;
}

static bool read_number_time(span cell, const void *mark, double *seconds)
{
    mark_shown shown;
    if (!value_to_number(cell, *(const decimal_mark *)mark, seconds, &shown)) {
        return false;
    }
    *seconds = means_no_time(*seconds) ? NAN : time_from_number(*seconds).seconds;
    return true;
}

/* How the numbers of a column would read as times. */
typedef struct number_census {
    int64_t cells;        /* apart from those that mean no time */
    int64_t packed_cells; /* this and the next are among them */
    int64_t unix_cells;
    int64_t packed_with_clock;
} number_census;

static number_census count_number_times(const ranking *numbers)
{
    number_census census = {0};
    for (int64_t rank = 0; rank < numbers->distinct; rank++) {
        ranked_number n = numbers->numbers[rank];
        moment t = {0};
        bool is_packed = time_from_digits(n.number, &t);
        double seconds = is_packed ? n.number : time_from_number(n.number).seconds;
        census.cells += means_no_time(n.number) ? 0 : n.count;
        census.packed_cells += is_packed ? n.count : 0;
        census.packed_with_clock += is_packed && t.has_clock ? n.count : 0;
        census.unix_cells += seconds >= FIRST_LOG_TIME && seconds <= LAST_LOG_TIME ? n.count : 0;
    }
    return census;
}

/* People act by day, so the times of a log crowd into some hours. Ids that span days do not. */
static bool has_daily_rhythm(const ranking *seconds)
{
    double counts[HOURS_IN_A_DAY] = {0};
    double expected = (double)seconds->distinct / HOURS_IN_A_DAY;
    double chi_squared = 0;
    for (int64_t rank = 0; rank < seconds->distinct; rank++) {
        counts[time_hour((moment){.seconds = seconds->numbers[rank].number})]++;
    }
    for (int hour = 0; hour < HOURS_IN_A_DAY; hour++) {
        chi_squared += pow(counts[hour] - expected, 2) / expected;
    }
    return chi_squared > 3 * HOURS_IN_A_DAY;
}

static bool are_whole_minutes(const ranking *seconds)
{
    bool are_whole = true;
    for (int64_t rank = 0; are_whole && rank < seconds->distinct; rank++) {
        are_whole = fmod(seconds->numbers[rank].number - ranking_least(seconds), 60) == 0;
    }
    return are_whole;
}

/* The span of all but the outliers. */
static double length_of(const ranking *seconds)
{
    return ranking_quantile(seconds, 0.99) - ranking_quantile(seconds, 0.01);
}

/* What ids and amounts do only by a rare chance. */
static bool follow_the_clock(const ranking *seconds, dependence label)
{
    double length = length_of(seconds);
    return (length >= SECONDS_IN_AN_HOUR && are_whole_minutes(seconds)) ||
           (length >= DAYS_IN_A_WEEK * SECONDS_IN_A_DAY &&
            (has_daily_rhythm(seconds) || label.is_on_hours));
}

/* A log starts or stops abruptly. Each tail of an even spread is 0.045 of its middle, and each of a
 * bell curve 0.21. */
static bool thin_out_at_both_ends(const ranking *seconds)
{
    double low = ranking_quantile(seconds, 0.05);
    double high = ranking_quantile(seconds, 0.95);
    return fmin(low - ranking_quantile(seconds, 0.01), ranking_quantile(seconds, 0.99) - high) >
           0.11 * (high - low);
}

/* Numbers of the right size are still ids or amounts if they start at a round billion, lie too
 * close, too far apart or in a bell curve, or repeat much more than times drawn from their span
 * would. Less of that counts against numbers that the rows are sorted by. */
static bool are_spread_like_times(const data_excerpt *x, const ranking *seconds)
{
    double length = length_of(seconds);
    bool is_brief = length < SECONDS_IN_AN_HOUR;
    bool is_odd =
        fmod(ranking_least(seconds), 1e9) <= length / 50 || length >= 10 * SECONDS_IN_A_YEAR;
    bool repeats = seconds->filled >= 4 * seconds->distinct;
    bool fills_days = length >= SECONDS_IN_A_DAY / 2.0 && (double)seconds->distinct >= length / 20;
    if (ranking_follows(x, seconds, NULL)) {
        return !is_odd || (!is_brief && !repeats);
    }
    return !is_odd && !is_brief && (!repeats || fills_days) && !thin_out_at_both_ends(seconds);
}

/* Where the label follows the size of unsorted numbers, a mistake would lose a good input. */
static sb_status judge_unix_times(const evidence *e, role *r, const ranking *seconds)
{
    const data_excerpt *x = e->excerpt;
    dependence label;
    SB_TRY(dependence_measure(x, e->labels, r->column, seconds, &label));
    bool is_sure = follow_the_clock(seconds, label);
    if (is_sure || are_spread_like_times(x, seconds)) {
        make_time(r, seconds, (moment){.has_clock = true, .has_day = true});
        if (!is_sure && label.is_on_order && !ranking_follows(x, seconds, NULL)) {
            role_note_doubt(r, "is taken for Unix times; if it is an amount, add it to data.dense, "
                               "and remove its tables and any split_by");
        }
    }
    return SB_OK;
}

/* A code such as 10020304 reads as YYMMDDhh too, but lacks most of the hours. */
static sb_status judge_packed_times(const evidence *e, role *r, const ranking *seconds,
                                    number_census census)
{
    bool has_clock = census.packed_with_clock > 0;
    if (has_clock && ranking_most(&r->order) < 1e8 &&
        places_taken(seconds, time_hour) <= HOURS_IN_A_DAY * 3 / 4) {
        return SB_OK;
    }
    if (has_clock && census.packed_with_clock < census.packed_cells) {
        role_leave_out(r, NULL);
        return role_warn(e, r, "has times such as ", column_value(r->column, 1),
                         ", of which some also read as YYYYMMDD; write the year with four digits");
    }
    if (!times_are_old(e->excerpt, seconds)) {
        make_time(r, seconds, (moment){.has_clock = has_clock, .has_day = true});
    }
    return SB_OK;
}

sb_status time_column_from_numbers(const evidence *e, role *r)
{
    ranking seconds = {0};
    number_census census =
        ranking_most(&r->order) < 1e7 ? (number_census){0} : count_number_times(&r->order);
    int64_t nearly_all = max64(census.cells - census.cells / 100, 1);
    bool is_packed = census.packed_cells >= nearly_all;
    if (is_packed || census.unix_cells >= nearly_all) {
        SB_TRY(ranking_create(e->memory, r->column, read_number_time, &e->excerpt->mark, &seconds));
    }
    if (seconds.distinct < 2) {
        return SB_OK;
    }
    return is_packed ? judge_packed_times(e, r, &seconds, census)
                     : judge_unix_times(e, r, &seconds);
}
