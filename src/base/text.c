/* Comparing spans, and reading numbers and names from them. */
#include "base/text.h"

#include <float.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "base/numbers.h"

enum { MAX_NUMBER_BYTES = 127, MAX_WORD_BYTES = 64 };

span span_of(const char *text)
{
    return (span){text, (int64_t)strlen(text)};
}

bool span_equals(span a, span b)
{
    return a.length == b.length && memcmp(a.data, b.data, (size_t)a.length) == 0;
}

static int fold(char letter)
{
    return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

bool span_equals_folded(span a, span b)
{
    if (a.length != b.length) {
        return false;
    }
    for (int64_t i = 0; i < a.length; i++) {
        if (fold(a.data[i]) != fold(b.data[i])) {
            return false;
        }
    }
    return true;
}

span span_fold(span text, char *to)
{
    for (int64_t i = 0; i < text.length; i++) {
        to[i] = (char)fold(text.data[i]);
    }
    return (span){to, text.length};
}

/* Digits are added with the number's sign, since INT64_MIN has no positive counterpart. */
bool span_to_int64(span text, int64_t *value)
{
    int64_t first = text.length > 0 && (text.data[0] == '-' || text.data[0] == '+');
    int sign = first && text.data[0] == '-' ? -1 : 1;
    int64_t at = first;
    int64_t number = 0;
    for (; at < text.length && is_digit(text.data[at]); at++) {
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, sign * (text.data[at] - '0'), &number)) {
            return false;
        }
    }
    *value = number;
    bool has_digits = at > first;
    if (at < text.length && text.data[at] == '.') {
        do {
            at++;
        } while (at < text.length && text.data[at] == '0');
    }
    return has_digits && at == text.length;
}

/* Up to 15 digits and their power of ten are exact in a double, so their quotient is what strtod
 * would give, in a tenth of its time. */
static bool read_short_decimal(span text, char mark, double *value)
{
    int64_t at = text.data[0] == '-';
    int64_t digits = 0;
    int64_t digit_count = 0;
    double divisor = 0; /* 0 until the mark is met, and then 10 to the digits after it */
    for (; at < text.length && digit_count < DBL_DIG; at++) {
        if (is_digit(text.data[at])) {
            digits = digits * 10 + (text.data[at] - '0');
            digit_count++;
            divisor *= 10;
        } else if (text.data[at] == mark && divisor == 0) {
            divisor = 1;
        } else {
            return false;
        }
    }
    *value = (double)(text.data[0] == '-' ? -digits : digits);
    *value = divisor > 1 ? *value / divisor : *value;
    return at == text.length && digit_count > 0;
}

bool span_to_double(span text, char mark, double *value)
{
    if (text.length == 0 || text.length > MAX_NUMBER_BYTES) {
        return false;
    }
    if (read_short_decimal(text, mark, value)) {
        return true;
    }
    char number[MAX_NUMBER_BYTES + 1];
    for (int64_t i = 0; i < text.length; i++) {
        char byte = text.data[i];
        if (byte == mark) {
            byte = '.';
        } else if (!is_digit(byte) && byte != '+' && byte != '-' && fold(byte) != 'e') {
            return false; /* strtod would take "nan", "inf" and hexadecimal */
        }
        number[i] = byte;
    }
    number[text.length] = '\0';

    char *end = NULL;
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    *value = strtod_l(number, &end, plain);
    freelocale(plain);
    return end == number + text.length && isfinite(*value);
}

sb_status span_to_choice(span text, const char *const *names, int *choice)
{
    char list[256] = "";
    for (int i = 0; names[i]; i++) {
        if (span_equals_folded(text, span_of(names[i]))) {
            *choice = i;
            return SB_OK;
        }
        size_t used = strlen(list);
        snprintf(list + used, sizeof list - used, "%s%s", i ? ", " : "", names[i]);
    }
    return REFUSE(QUOTED " is not one of %s", QUOTE(text), list);
}

int64_t edit_distance(span a, span b)
{
    int64_t columns = min64(b.length, MAX_WORD_BYTES);
    int64_t costs[MAX_WORD_BYTES + 1] = {0};
    for (int64_t j = 0; j <= columns; j++) {
        costs[j] = j;
    }
    for (int64_t i = 1; i <= min64(a.length, MAX_WORD_BYTES); i++) {
        int64_t diagonal = costs[0];
        costs[0] = i;
        for (int64_t j = 1; j <= columns; j++) {
            int64_t replaced = diagonal + (fold(a.data[i - 1]) != fold(b.data[j - 1]));
            diagonal = costs[j];
            costs[j] = min64(replaced, min64(costs[j], costs[j - 1]) + 1);
        }
    }
    return costs[columns];
}

short_text text_of_real(double value)
{
    short_text printed = {""};
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    locale_t callers = uselocale(plain);
    for (int digits = DBL_DIG; digits <= DBL_DECIMAL_DIG; digits++) {
        snprintf(printed.text, sizeof printed.text, "%.*g", digits, value);
        if (strtod(printed.text, NULL) == value) {
            break;
        }
    }
    uselocale(callers);
    freelocale(plain);

    char *exponent = printed.text + strcspn(printed.text, "e");
    if (!strchr(printed.text, '.')) {
        memmove(exponent + 2, exponent, strlen(exponent) + 1);
        exponent[0] = '.';
        exponent[1] = '0';
    }
    return printed;
}

short_text text_of_ns(double nanoseconds)
{
    double ms = nanoseconds * 1e-6;
    short_text printed;
    snprintf(printed.text, sizeof printed.text, "%.*f ms", ms < 1 && ms > 0 ? 3 : 1, ms);
    return printed;
}

short_text text_of_bytes(double bytes)
{
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    int unit = 0;
    for (; bytes >= 1024 && unit + 1 < COUNT_OF(units); unit++) {
        bytes /= 1024;
    }
    short_text printed;
    snprintf(printed.text, sizeof printed.text, "%.*f %s", unit > 0, bytes, units[unit]);
    return printed;
}
