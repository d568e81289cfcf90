/* Counter-based random numbers: a draw depends only on its stream and counter, so any rank can make
 * any draw, in any order. */
#ifndef SB_BASE_RANDOM_H
#define SB_BASE_RANDOM_H

#include <stdint.h>

/* Draw number `counter` of the SplitMix64 sequence that starts at `stream_id`. A draw can serve as
 * a further stream, so this also mixes two hashes into one. */
static inline uint64_t random_bits(uint64_t stream_id, uint64_t counter)
{
    uint64_t bits = stream_id + (counter + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ (bits >> 30)) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ (bits >> 27)) * UINT64_C(0x94d049bb133111eb);
    return bits ^ (bits >> 31);
}

/* A draw of 32 bits, for vectorised loops: vector units can multiply at that width. */
static inline uint32_t random_narrow_bits(uint32_t counter)
{
    uint32_t bits = counter * 0x9e3779b9U;
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    return (bits ^ bits >> 13) * 0xc2b2ae35U;
}

/* Uniform in [0, 1). */
static inline double random_unit(uint64_t stream_id, uint64_t counter)
{
    return (double)(int64_t)(random_bits(stream_id, counter) >> 11) * 0x1p-53;
}

/* Uniform in [low, high]. */
static inline float random_between(uint64_t stream_id, uint64_t counter, double low, double high)
{
    return (float)((low + high) / 2 +
                   (2 * random_unit(stream_id, counter) - 1) * ((high - low) / 2));
}

/* Uniform in [-scale, scale]. */
static inline float random_within(uint64_t stream_id, uint64_t counter, double scale)
{
    return random_between(stream_id, counter, -scale, scale);
}

/* The stream for a named purpose under a seed. */
uint64_t random_stream(uint64_t seed, const char *purpose);

/* A value that differs between calls and processes, to keep jobs' file names apart. */
uint64_t random_tag(void);

/* Normal, with mean 0 and deviation 1. */
double random_normal(uint64_t stream_id, uint64_t counter);

/* Where the stream's random permutation of [0, count) sends `index`. */
int64_t random_permute(uint64_t stream_id, int64_t index, int64_t count);

#endif
