/* Scales a real and the two ends of the interval that rounds to it by a power of ten, exactly, and
 * then drops digits for as long as a whole number stays in the interval. */
#include "source/arrow/shortest.h"

#include <float.h>
#include <math.h>

#include "base/numbers.h"

__extension__ typedef unsigned __int128 uint128;

/* The smallest double needs 55 bits times 5^326, and 5^27 is the largest power in a word. */
enum { MAX_WORDS = 14, FIVES_IN_A_WORD = 27, TWOS_IN_A_WORD = 63 };

typedef struct long_number {
    uint64_t words[MAX_WORDS]; /* the lowest first */
    int count;
    bool is_exact; /* no division has left a remainder */
} long_number;

static void multiply(long_number *n, uint64_t factor)
{
    uint128 carry = 0;
    for (int i = 0; i < n->count; i++, carry >>= 64) {
        carry += (uint128)n->words[i] * factor;
        n->words[i] = (uint64_t)carry;
    }
    if (carry > 0) {
        n->words[n->count++] = (uint64_t)carry;
    }
}

static void divide(long_number *n, uint64_t divisor)
{
    uint128 rest = 0;
    for (int i = n->count - 1; i >= 0; i--, rest %= divisor) {
        rest = rest << 64 | n->words[i];
        n->words[i] = (uint64_t)(rest / divisor);
    }
    n->is_exact &= rest == 0;
}

/* Leaves the quotient, which fits, in the lowest word. */
static void shift_right(long_number *n, int bits)
{
    int word = bits / 64;
    uint128 pair = (word + 1 < n->count ? (uint128)n->words[word + 1] << 64 : 0) | n->words[word];
    for (int i = 0; i < word; i++) {
        n->is_exact &= n->words[i] == 0;
    }
    n->is_exact &= (n->words[word] & ((UINT64_C(1) << bits % 64) - 1)) == 0;
    n->words[0] = (uint64_t)(pair >> bits % 64);
}

static uint64_t power_of_five(int64_t exponent)
{
    uint64_t power = 1;
    for (uint64_t square = 5; exponent > 0; exponent /= 2, square *= square) {
        power *= exponent % 2 ? square : 1;
    }
    return power;
}

typedef struct scaled {
    uint64_t whole;
    bool is_exact;
} scaled;

/* number * 2^twos * 5^fives, rounded down. */
static scaled scale(uint64_t number, int twos, int fives)
{
    long_number n = {{number}, 1, true};
    for (int left = fives; left > 0; left -= FIVES_IN_A_WORD) {
        multiply(&n, power_of_five(min64(left, FIVES_IN_A_WORD)));
    }
    for (int left = twos; left > 0; left -= TWOS_IN_A_WORD) {
        multiply(&n, UINT64_C(1) << min64(left, TWOS_IN_A_WORD));
    }
    for (int left = -fives; left > 0; left -= FIVES_IN_A_WORD) {
        divide(&n, power_of_five(min64(left, FIVES_IN_A_WORD)));
    }
    shift_right(&n, (int)max64(-twos, 0));
    return (scaled){n.words[0], n.is_exact};
}

/* A real, and the points half way to its neighbours, in units of 10^exponent. */
typedef struct interval {
    scaled low;
    scaled middle;
    scaled high;
    int exponent;
    bool is_even;
} interval;

static interval interval_of(double size, int significant_bits, int least_exponent)
{
    int top = 0;
    double fraction = frexp(size, &top);
    int twos = (int)max64(top, least_exponent) - significant_bits;
    uint64_t quarters = 4 * (uint64_t)ldexp(size, -twos);
    bool has_nearer_low = fraction == 0.5 && top > least_exponent;
    /* The step to the next real becomes 100 to 1000 units, so that a digit is left to round by. */
    int tens = 2 - (int)floor(twos * (M_LN2 / M_LN10));
    twos += tens - 2;
    return (interval){scale(quarters - (has_nearer_low ? 1 : 2), twos, tens),
                      scale(quarters, twos, tens), scale(quarters + 2, twos, tens), -tens,
                      quarters % 8 == 0};
}

/* `*is_close_call` says that the result lies on an end, or that another is as near. */
static short_decimal shortest_within(interval in, bool has_ends, bool *is_close_call)
{
    uint64_t least = in.low.whole + !(in.low.is_exact && has_ends);
    uint64_t most = in.high.whole - (in.high.is_exact && !has_ends);
    uint64_t unit = 1;
    for (; (least + 9) / 10 <= most / 10; unit *= 10, in.exponent++) {
        least = (least + 9) / 10;
        most /= 10;
    }
    uint64_t digits = in.middle.whole / unit;
    uint64_t rest = in.middle.whole % unit;
    bool is_tie = rest == unit / 2 && in.middle.is_exact && digits >= least && digits < most;
    digits += is_tie ? digits % 2 : rest >= unit / 2;
    digits = digits < least ? least : digits > most ? most : digits;
    *is_close_call = is_tie || (in.low.is_exact && digits * unit == in.low.whole) ||
                     (in.high.is_exact && digits * unit == in.high.whole);
    return (short_decimal){digits, in.exponent};
}

/* A float that is a close call gets the digits of the same value as a double. DuckDB prints it so,
 * and stored models depend on those digits. */
short_decimal shortest_decimal(double size, bool is_float)
{
    bool is_close_call = false;
    if (is_float) {
        short_decimal found =
            shortest_within(interval_of(size, FLT_MANT_DIG, FLT_MIN_EXP), true, &is_close_call);
        if (!is_close_call) {
            return found;
        }
    }
    interval wide = interval_of(size, DBL_MANT_DIG, DBL_MIN_EXP);
    return shortest_within(wide, wide.is_even, &is_close_call);
}
