/* Small arithmetic, and the sizes that it rounds to. */
#ifndef SB_BASE_ARITHMETIC_H
#define SB_BASE_ARITHMETIC_H

#include <inttypes.h>
#include <math.h>
#include <stdbool.h>
#include <stdlib.h>

#define COUNT_OF(array) ((int64_t)(sizeof(array) / sizeof((array)[0])))

/* The floats in a cache line. */
enum { LINE_FLOATS = 16 };

/* The unit in which exchanges and records are counted. */
enum { WORD_BYTES = 4 };

static inline int64_t min64(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t max64(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t count, int64_t divisor)
{
    return count / divisor + (count % divisor != 0);
}

/* Rounds up to whole cache lines, so that threads which write adjacent arrays share no line. */
static inline int64_t whole_lines(int64_t floats)
{
    return divide_up(floats, LINE_FLOATS) * LINE_FLOATS;
}

/* ceil(log2(count)), or 0 for a count below 2. */
static inline int bits_for(int64_t count)
{
    return count > 1 ? 64 - __builtin_clzll((uint64_t)count - 1) : 0;
}

static inline int compare_doubles(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

/* Sorts the values in place, and returns their median. */
static inline double median_of(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

#endif
