/* Spells numbers as Python does, and times as SQL does. */
#include "source/arrow/scalars.h"

#include <stdlib.h>
#include <time.h>

#include "source/arrow/shortest.h"
#include "source/times.h"

enum {
    MICROS_IN_A_SECOND = 1000000,
    MICRO_DIGITS = 6,
    MOST_DIGITS = 20, /* in 64 bits */
    /* Reals from 1e-4 to below 1e16 have no exponent. */
    LEAST_PLAIN_EXPONENT = -4,
    MOST_PLAIN_EXPONENT = 15
};

static char *put_text(char *to, const char *text)
{
    return mempcpy(to, text, strlen(text));
}

static char *put_zeros(char *to, int64_t count)
{
    for (; count > 0; count--) {
        *to++ = '0';
    }
    return to;
}

/* With zeros in front, up to `least` digits. */
static inline char *put_digits(char *to, uint64_t number, int least)
{
    int count = 1;
    for (uint64_t power = 10; count < MOST_DIGITS && power <= number; power *= 10) {
        count++;
    }
    char *end = to + max64(count, least);
    char *digit = end;
    for (; digit - to >= 2; number /= 100) {
        uint8_t pair = (uint8_t)(number % 100);
        *--digit = (char)('0' + pair % 10);
        *--digit = (char)('0' + pair / 10);
    }
    if (digit > to) {
        *to = (char)('0' + number);
    }
    return end;
}

static char *put_integer(char *to, int64_t number, bool is_unsigned)
{
    if (number >= 0 || is_unsigned) {
        return put_digits(to, (uint64_t)number, 1);
    }
    return put_digits(put_text(to, "-"), 0 - (uint64_t)number, 1);
}

/* Puts a point before the last `places` digits of the text that ends at `end`. */
static char *insert_point(char *end, int places)
{
    memmove(end - places + 1, end - places, (size_t)places);
    end[-places] = '.';
    return end + 1;
}

static char *put_short_decimal(char *to, short_decimal number)
{
    char *end = put_digits(to, number.digits, 1);
    int later_digits = (int)(end - to) - 1;
    int exponent = number.exponent + later_digits;
    if (exponent < LEAST_PLAIN_EXPONENT || exponent > MOST_PLAIN_EXPONENT) {
        end = later_digits > 0 ? insert_point(end, later_digits) : end;
        return put_digits(put_text(end, exponent < 0 ? "e-" : "e+"), (uint64_t)abs(exponent), 2);
    }
    if (number.exponent >= 0) {
        return put_text(put_zeros(end, number.exponent), ".0");
    }
    end = exponent < 0 ? put_digits(to, number.digits, 1 - number.exponent) : end;
    return insert_point(end, -number.exponent);
}

static char *put_real(char *to, double number, bool is_float)
{
    double size = fabs(number);
    if (isnan(number)) {
        return put_text(to, "nan");
    }
    to = signbit(number) ? put_text(to, "-") : to;
    if (isinf(number)) {
        return put_text(to, "inf");
    }
    if (size < (is_float ? 0x1p24 : 0x1p53) && size == (double)(int64_t)size) {
        return put_text(put_digits(to, (uint64_t)size, 1), ".0");
    }
    return put_short_decimal(to, shortest_decimal(size, is_float));
}

/* Writes a number of `count` words, the lowest first, which it uses up. */
static char *put_long_digits(char *to, uint32_t *words, int64_t count, int least)
{
    enum { GROUP = 1000000000, GROUP_DIGITS = 9 };
    while (count > 1 && words[count - 1] == 0) {
        count--;
    }
    if (count == 1) {
        return put_digits(to, words[0], least);
    }
    uint64_t rest = 0;
    for (int64_t i = count - 1; i >= 0; i--, rest %= GROUP) {
        rest = rest << 32 | words[i];
        words[i] = (uint32_t)(rest / GROUP);
    }
    return put_digits(put_long_digits(to, words, count, least - GROUP_DIGITS), rest, GROUP_DIGITS);
}

/* A type with no digits before its point gets no zero there, as in .50. */
static char *put_decimal(char *to, arrow_value v)
{
    uint32_t words[MAX_DECIMAL_BYTES / sizeof(uint32_t)] = {0};
    int64_t count = v.type->width / (int64_t)sizeof *words;
    int scale = v.type->scale;
    memcpy(words, arrow_place(v, 1), (size_t)v.type->width);
    if (!v.type->is_unsigned && words[count - 1] >> 31) {
        bool carry = true;
        for (int64_t i = 0; i < count; i++) {
            words[i] = ~words[i] + carry;
            carry &= words[i] == 0;
        }
        to = put_text(to, "-");
    }
    char *end = put_long_digits(to, words, count, scale + (v.type->precision > scale));
    return scale > 0 ? insert_point(end, scale) : put_zeros(end, *to == '0' ? 0 : -scale);
}

static char *put_uuid(char *to, span bytes)
{
    for (int64_t i = 0; i < bytes.length; i++) {
        to = i >= 4 && i <= 10 && i % 2 == 0 ? put_text(to, "-") : to;
        *to++ = "0123456789abcdef"[(uint8_t)bytes.data[i] / 16];
        *to++ = "0123456789abcdef"[(uint8_t)bytes.data[i] % 16];
    }
    return to;
}

static int64_t divide_down(int64_t number, int64_t divisor)
{
    return number / divisor - (number % divisor < 0);
}

/* The ends of 32 bits stand for the infinite days of SQL. */
static bool is_infinite(int64_t day)
{
    return day >= INT32_MAX || day <= -INT32_MAX;
}

static char *put_date(char *to, int64_t day)
{
    struct tm date = {0};
    if (is_infinite(day)) {
        return put_text(to, day < 0 ? "-infinity" : "infinity");
    }
    gmtime_r(&(time_t){day * SECONDS_IN_A_DAY}, &date);
    int64_t year = date.tm_year + 1900;
    to = put_digits(to, (uint64_t)(year > 0 ? year : 1 - year), 4);
    to = put_digits(put_text(to, "-"), (uint64_t)date.tm_mon + 1, 2);
    to = put_digits(put_text(to, "-"), (uint64_t)date.tm_mday, 2);
    return year > 0 ? to : put_text(to, " (BC)");
}

typedef struct instant {
    int64_t seconds;
    int64_t micros; /* after them */
} instant;

/* Nanoseconds are dropped, toward 1970. */
static instant instant_of(arrow_value v)
{
    int64_t ticks = min64(v.type->ticks, MICROS_IN_A_SECOND);
    int64_t count = arrow_integer(v) / (v.type->ticks / ticks);
    return (instant){divide_down(count, ticks),
                     (count % ticks + ticks) % ticks * (MICROS_IN_A_SECOND / ticks)};
}

static char *put_clock(char *to, instant t)
{
    uint64_t seconds = (uint64_t)t.seconds;
    to = put_digits(to, seconds / 3600, 2);
    to = put_digits(put_text(to, ":"), seconds / 60 % 60, 2);
    to = put_digits(put_text(to, ":"), seconds % 60, 2);
    if (t.micros > 0) {
        to = put_digits(put_text(to, "."), (uint64_t)t.micros, MICRO_DIGITS);
        while (to[-1] == '0') {
            to--;
        }
    }
    return to;
}

/* Arrow counts a zoned time in UTC, whatever its zone. */
static char *put_timestamp(char *to, arrow_value v)
{
    int64_t count = arrow_integer(v);
    instant t = instant_of(v);
    bool is_at_end = count == INT64_MAX || count <= -INT64_MAX;
    int64_t day = is_at_end ? count : divide_down(t.seconds, SECONDS_IN_A_DAY);
    to = put_date(to, day);
    if (is_infinite(day)) {
        return to;
    }
    t.seconds -= day * SECONDS_IN_A_DAY;
    return put_text(put_clock(put_text(to, " "), t), v.type->is_zoned ? "+00" : "");
}

char *arrow_spell_scalar(const arrow_value *value, char *to)
{
    arrow_value v = *value;
    switch (v.type->kind) {
    case ARROW_BOOL:
        return put_text(to, arrow_bit(v, 1) ? "true" : "false");
    case ARROW_REAL:
        return put_real(to, arrow_real(v), v.type->width < 8);
    case ARROW_DECIMAL:
        return put_decimal(to, v);
    case ARROW_UUID:
        return put_uuid(to, arrow_bytes(v));
    case ARROW_DATE:
        return put_date(to, divide_down(arrow_integer(v), v.type->ticks));
    case ARROW_TIME:
        return put_clock(to, instant_of(v));
    case ARROW_TIMESTAMP:
        return put_timestamp(to, v);
    default:
        return put_integer(to, arrow_integer(v), v.type->is_unsigned);
    }
}
