/* Named streams, normal draws and random permutations. */
#include "base/random.h"

#include <math.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/dictionary.h"
#include "base/numbers.h"

enum { FEISTEL_ROUNDS = 6 };

uint64_t random_stream(uint64_t seed, const char *purpose)
{
    return random_bits(hash_span(span_of(purpose)), seed);
}

double random_normal(uint64_t stream_id, uint64_t counter)
{
    double radius = sqrt(-2 * log(1 - random_unit(stream_id, 2 * counter)));
    return radius * cos(2 * M_PI * random_unit(stream_id, 2 * counter + 1));
}

/* A Feistel network permutes the power of four that covers `count`. Applied again until the result
 * is below `count`, it permutes that range, in under four tries on average. */
int64_t random_permute(uint64_t stream_id, int64_t index, int64_t count)
{
    int half_bits = (bits_for(count) + 1) / 2;
    uint64_t mask = (UINT64_C(1) << half_bits) - 1;
    uint64_t value = (uint64_t)index;
    do {
        uint64_t left = value >> half_bits;
        uint64_t right = value & mask;
        for (uint64_t round = 0; round < FEISTEL_ROUNDS; round++) {
            uint64_t mixed = left ^ (random_bits(stream_id, right * FEISTEL_ROUNDS + round) & mask);
            left = right;
            right = mixed;
        }
        value = left << half_bits | right;
    } while (value >= (uint64_t)count);
    return (int64_t)value;
}

/* The process id and the clock stand in if the kernel has no random bytes to give. */
uint64_t random_tag(void)
{
    uint64_t tag = 0;
    return getentropy(&tag, sizeof tag) == 0
               ? tag
               : random_bits((uint64_t)getpid(), (uint64_t)(clock_seconds() * 1e9));
}
