/* Hashes come first, in a loop of their own, so that the loads of many bags overlap. Then the bags
 * enter an open-addressed table. Whether a bag is new cannot be predicted, so nothing branches on
 * that. */
#include "batch/distinct.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "core/random.h"

#define INLINE static inline __attribute__((always_inline))

/* Bags of this many ids are first compared with the one before, which in a log of sessions is
 * often the same, and cheaper to check than to hash. */
enum { LONG_BAG = 4 };

/* The bags at hand. `are_single` is a constant wherever the loops are compiled. */
typedef struct search {
    key_view key;
    const uint32_t *bags;
    int64_t count;
    bool are_single; /* each bag is one id, with no weight */
} search;

INLINE uint64_t hash_bag(const search *s, int64_t bag)
{
    if (s->are_single) {
        return random_bits(0, (uint64_t)ints_at(s->key.ids, bag));
    }
    sb_ints ids = key_bag_ids(&s->key, bag);
    uint64_t hash = XXH3_64bits(ids.data, (size_t)ints_bytes(ids.type, ids.count));
    if (s->key.weights) {
        const float *weights = s->key.weights + s->key.offsets[bag];
        hash = random_bits(hash, XXH3_64bits(weights, (size_t)ids.count * sizeof *weights));
    }
    return hash;
}

INLINE bool bags_are_equal(const search *s, int64_t a, int64_t b)
{
    const key_view *key = &s->key;
    if (s->are_single) {
        return ints_at(key->ids, a) == ints_at(key->ids, b);
    }
    sb_ints first = key_bag_ids(key, a);
    sb_ints second = key_bag_ids(key, b);
    if (first.count != second.count || first.count == 0) {
        return first.count == second.count;
    }
    return memcmp(first.data, second.data, (size_t)ints_bytes(first.type, first.count)) == 0 &&
           (!key->weights || memcmp(key->weights + key->offsets[a], key->weights + key->offsets[b],
                                    (size_t)first.count * sizeof *key->weights) == 0);
}

/* Sets a bag's number to 1 if it repeats the one before. Otherwise it sets 0, and the hash. */
INLINE void hash_bags(const search *s, bag_index index)
{
    for (int64_t i = 0; i < s->count; i++) {
        int64_t bag = index_at(s->bags, i);
        bool repeats = !s->are_single && key_bag_length(&s->key, bag) >= LONG_BAG && i > 0 &&
                       bags_are_equal(s, bag, index_at(s->bags, i - 1));
        index.numbers[i] = repeats;
        index.hashes[i] = repeats ? 0 : hash_bag(s, bag);
    }
}

/* Numbers the bags from 1 by first appearance, and returns how many numbers there are. A slot holds
 * a number, or 0. The bag at hand is entered as number 0 too, so a search ends alike at its equal
 * or at an empty slot. */
INLINE int64_t number_bags(const search *s, bag_index index, uint64_t mask)
{
    uint32_t count = 0;
    for (int64_t i = 0; i < s->count; i++) {
        if (!s->are_single && index.numbers[i]) {
            index.numbers[i] = index.numbers[i - 1];
            continue;
        }
        numbered_bag sought = {index.hashes[i], (uint32_t)index_at(s->bags, i)};
        index.firsts[0] = index.firsts[count + 1] = sought;
        uint64_t at = sought.hash & mask;
        while (index.firsts[index.slots[at]].hash != sought.hash ||
               !bags_are_equal(s, index.firsts[index.slots[at]].bag, sought.bag)) {
            at = (at + 1) & mask;
        }
        uint32_t is_new = index.slots[at] == 0;
        count += is_new;
        index.numbers[i] = index.slots[at] |= count & -is_new;
    }
    return count;
}

INLINE int64_t find(const excerpt *e, bool are_single, bag_index index, int64_t slot_count)
{
    const search s = {*e->key, e->bags, e->bag_count, are_single};
    memset(index.slots, 0, (size_t)slot_count * sizeof *index.slots);
    hash_bags(&s, index);
    return number_bags(&s, index, (uint64_t)slot_count - 1);
}

sb_status distinct_bags(arena *memory, bag_index *index, distinct_buffers *result, excerpt *e)
{
    const key_view *key = e->key;
    int64_t slot_count = INT64_C(4) << bits_for(e->bag_count);
    SB_TRY(RESERVE(memory, index->slots, slot_count));
    SB_TRY(RESERVE(memory, index->hashes, e->bag_count));
    SB_TRY(RESERVE(memory, index->numbers, e->bag_count));
    SB_TRY(RESERVE(memory, index->firsts, e->bag_count + 1));
    SB_TRY(RESERVE(memory, result->bags, e->bag_count));
    SB_TRY(RESERVE(memory, result->inverse, e->sample_count));

    int64_t count = key->ids.count == key->bag_count && !key->has_empty_bag && !key->weights
                        ? find(e, true, *index, slot_count)
                        : find(e, false, *index, slot_count);
    for (int64_t i = 0; i < count; i++) {
        result->bags[i] = index->firsts[i + 1].bag;
    }
    for (int64_t sample = 0; sample < e->sample_count; sample++) {
        result->inverse[sample] = index->numbers[index_at(e->inverse, sample)] - 1;
    }
    *e = (excerpt){key, result->bags, count, result->inverse, e->sample_count};
    return SB_OK;
}
