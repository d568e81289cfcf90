/* A collection keeps only keys that were drawn with its seed. Each stage of a draw is a bijection,
 * so the seed follows from any of them. */
#include "store/seed.h"

#include "core/random.h"
#include "dist/collective.h"

/* Modulo 2^64, by Newton's method, which doubles the right bits in each round. */
static uint64_t inverse_of(uint64_t odd)
{
    uint64_t inverse = odd;
    while (inverse * odd != 1) {
        inverse *= 2 - inverse * odd;
    }
    return inverse;
}

/* Undoes x ^= x >> shift, for a shift of at least 22. */
static uint64_t unshift(uint64_t bits, int shift)
{
    return bits ^ (bits >> shift) ^ (bits >> (2 * shift));
}

/* The state of SplitMix64 that random_bits turns into this draw. */
static uint64_t state_of(uint64_t draw)
{
    uint64_t bits = unshift(draw, 31) * inverse_of(UINT64_C(0x94d049bb133111eb));
    return unshift(unshift(bits, 27) * inverse_of(UINT64_C(0xbf58476d1ce4e5b9)), 30);
}

/* The inverse of random_key. */
static uint64_t seed_of_key(uint64_t key, const char *purpose)
{
    uint64_t first = state_of(random_key(0, purpose));
    uint64_t stride = state_of(random_key(1, purpose)) - first;
    return (state_of(key) - first) * inverse_of(stride);
}

sb_status seed_recover(const sb_collection *c, uint64_t *seed)
{
    int root = shard_owner(c->plan.placements[0].shards, 0);
    if (c->context->rank == root) {
        const owned_shard *s = c->owner.shards;
        *seed = seed_of_key(seed_of_key(s->draw_key, s->table->name), "tables");
    }
    return dist_broadcast(c->context, root, seed, sizeof *seed);
}
