/* Counter-based random numbers: a draw depends on its key and counter alone, so any rank can make
 * any draw, in any order. */
#ifndef SB_BASE_RANDOM_H
#define SB_BASE_RANDOM_H

#include <stdint.h>

/* Draw number `counter` of the SplitMix64 sequence that starts at `key`. A draw serves as the key
 * of a further sequence. */
static inline uint64_t random_bits(uint64_t key, uint64_t counter)
{
    uint64_t bits = key + (counter + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* A draw of 32 bits, for loops that vector units run: they can multiply at that width. */
static inline uint32_t random_narrow_bits(uint32_t counter)
{
    uint32_t bits = counter * 0x9e3779b9U;
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    return (bits ^ bits >> 13) * 0xc2b2ae35U;
}

/* Uniform in [0, 1). */
static inline double random_unit(uint64_t key, uint64_t counter)
{
    return (double)(int64_t)(random_bits(key, counter) >> 11) * 0x1p-53;
}

/* Uniform in [low, high]. */
static inline float random_between(uint64_t key, uint64_t counter, double low, double high)
{
    return (float)((low + high) / 2 + (2 * random_unit(key, counter) - 1) * ((high - low) / 2));
}

/* Uniform in [-scale, scale]. */
static inline float random_within(uint64_t key, uint64_t counter, double scale)
{
    return random_between(key, counter, -scale, scale);
}

/* The key of a named purpose under a seed. */
uint64_t random_stream(uint64_t seed, const char *purpose);

/* Another value for each call and process, to tell the files of jobs apart. */
uint64_t random_tag(void);

/* Normal, with mean 0 and deviation 1. */
double random_normal(uint64_t key, uint64_t counter);

/* Where a keyed permutation of [0, count) sends `index`. */
int64_t random_permute(uint64_t key, int64_t index, int64_t count);

#endif
