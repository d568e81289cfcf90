/* The shortest decimal that reads back as a given float or double. text_of_real does that for a few
 * numbers; this does it for columns. */
#ifndef SB_SOURCE_ARROW_SHORTEST_H
#define SB_SOURCE_ARROW_SHORTEST_H

#include <stdbool.h>
#include <stdint.h>

/* digits * 10^exponent */
typedef struct short_decimal {
    uint64_t digits;
    int exponent;
} short_decimal;

/* `size` is finite and above 0. Of equally short decimals it gives the nearest. */
short_decimal shortest_decimal(double size, bool is_float);

#endif
