/* Finds the equal bags of an excerpt, in rounds. Every bag writes its position into the slot of its
 * hash, last bag first, and then reads the slot. That holds the first equal bag, unless a different
 * bag collided with it. A bag that collided stays open, and tries again in the next round with
 * another hash. Each loop is short and has no branch on what it finds, so the processor works on
 * many bags at once. */
#include "batch/distinct.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/random.h"

#define INLINE static inline __attribute__((always_inline))

/* Bags of this many ids are first compared with the one before, which in a log of sessions is
 * often the same, and cheaper to check than to hash. */
enum { LONG_BAG = 4 };

/* The bags to search. `are_single` is a constant in each of the two compiled copies of the
 * loops. */
typedef struct search {
    feature_view feature;
    const uint32_t *bags;
    int64_t count;
    bool are_single; /* each bag is one id, with no weight, and that id serves as its hash */
} search;

INLINE uint64_t hash_bag(const search *s, int64_t bag)
{
    if (s->are_single) {
        return (uint64_t)ints_at(s->feature.ids, bag);
    }
    sb_ints ids = feature_bag_ids(&s->feature, bag);
    uint64_t hash = XXH3_64bits(ids.data, (size_t)ints_bytes(ids.type, ids.count));
    if (s->feature.weights) {
        const float *weights = s->feature.weights + s->feature.offsets[bag];
        hash = random_bits(hash, XXH3_64bits(weights, (size_t)ids.count * sizeof *weights));
    }
    return hash;
}

INLINE bool bags_are_equal(const search *s, int64_t i, int64_t j)
{
    const feature_view *feature = &s->feature;
    int64_t a = index_at(s->bags, i);
    int64_t b = index_at(s->bags, j);
    sb_ints first = feature_bag_ids(feature, a);
    sb_ints second = feature_bag_ids(feature, b);
    if (first.count != second.count || first.count == 0) {
        return first.count == second.count;
    }
    return memcmp(first.data, second.data, (size_t)ints_bytes(first.type, first.count)) == 0 &&
           (!feature->weights ||
            memcmp(feature->weights + feature->offsets[a], feature->weights + feature->offsets[b],
                   (size_t)first.count * sizeof *feature->weights) == 0);
}

/* Hashes the bags that do not repeat the one before, and returns how many of those are open. */
INLINE int64_t open_bags(const search *s, bag_index index)
{
    int64_t count = 0;
    for (int64_t i = 0; i < s->count; i++) {
        int64_t bag = index_at(s->bags, i);
        if (!s->are_single && feature_bag_length(&s->feature, bag) >= LONG_BAG && i > 0 &&
            bags_are_equal(s, i, i - 1)) {
            index.equals[i] = (uint32_t)i - 1;
        } else {
            index.hashes[i] = hash_bag(s, bag);
            index.open[count++] = (uint32_t)i;
        }
    }
    return count;
}

static int slot_bits(int64_t bag_count)
{
    return bits_for(bag_count) + 1;
}

/* Returns how many bags stay open. The first one always finds itself, so the rounds end. */
INLINE int64_t match_bags(const search *s, bag_index index, int64_t count, uint64_t odd_factor)
{
    int shift = 64 - slot_bits(count);
    for (int64_t k = count - 1; k >= 0; k--) {
        index.slots[index.hashes[index.open[k]] * odd_factor >> shift] = index.open[k];
    }
    for (int64_t k = 0; k < count; k++) {
        index.equals[index.open[k]] =
            index.slots[index.hashes[index.open[k]] * odd_factor >> shift];
    }
    int64_t left = 0;
    for (int64_t k = 0; k < count; k++) {
        uint32_t i = index.open[k];
        uint32_t met = index.equals[i];
        index.open[left] = i;
        left += index.hashes[met] != index.hashes[i] ||
                (!s->are_single && met != i && !bags_are_equal(s, i, met));
    }
    return left;
}

INLINE void find_equals(const excerpt *e, bool are_single, bag_index index)
{
    const search s = {*e->feature, e->bags, e->bag_count, are_single};
    int64_t count = open_bags(&s, index);
    /* The first factor is 2^64 over the golden ratio, which keeps neighbouring ids apart. */
    uint64_t factor = UINT64_C(0x9e3779b97f4a7c15);
    while (count > 0) {
        count = match_bags(&s, index, count, factor);
        factor = random_bits(factor, 0) | 1;
    }
}

sb_status distinct_reserve(arena *memory, const excerpt *e, bag_index *index,
                           distinct_buffers *result)
{
    SB_TRY(RESERVE(memory, index->slots, INT64_C(1) << slot_bits(e->bag_count)));
    SB_TRY(RESERVE(memory, index->hashes, e->bag_count));
    SB_TRY(RESERVE(memory, index->equals, e->bag_count));
    SB_TRY(RESERVE(memory, index->open, e->bag_count));
    SB_TRY(RESERVE(memory, result->bags, e->bag_count));
    return RESERVE(memory, result->inverse, e->sample_count);
}

void distinct_bags(bag_index index, distinct_buffers result, excerpt *e)
{
    const excerpt given = *e;
    const feature_view *feature = given.feature;
    if (feature->ids.count == feature->bag_count && !feature->has_empty_bag && !feature->weights) {
        find_equals(&given, true, index);
    } else {
        find_equals(&given, false, index);
    }
    uint32_t *numbers = index.open; /* of each bag among the distinct ones; none is open now */
    uint32_t count = 0;
    for (int64_t i = 0; i < given.bag_count; i++) {
        numbers[i] = count;
        result.bags[count] = (uint32_t)index_at(given.bags, i);
        count += index.equals[i] == i;
    }
    for (int64_t i = 0; i < given.bag_count; i++) {
        numbers[i] = numbers[index.equals[i]];
    }
    for (int64_t sample = 0; sample < given.sample_count; sample++) {
        result.inverse[sample] = numbers[index_at(given.inverse, sample)];
    }
    *e = (excerpt){feature, result.bags, count, result.inverse, given.sample_count};
}
