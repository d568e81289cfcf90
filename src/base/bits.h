/* Sets of small numbers, as arrays with a bit for each. */
#ifndef SB_BASE_BITS_H
#define SB_BASE_BITS_H

#include "base/numbers.h"

enum { BITS_IN_WORD = 64 };

static inline int64_t bit_words(int64_t bit_count)
{
    return divide_up(bit_count, BITS_IN_WORD);
}

static inline void bit_set(uint64_t *bits, int64_t number)
{
    bits[(uint64_t)number / BITS_IN_WORD] |= UINT64_C(1) << (uint64_t)number % BITS_IN_WORD;
}

/* Clears the lowest bit of a word that has one, and returns its number in the set. */
static inline int64_t bit_take_lowest(uint64_t *bits, int64_t word)
{
    int64_t number = word * BITS_IN_WORD + __builtin_ctzll(bits[word]);
    bits[word] &= bits[word] - 1;
    return number;
}

#endif
