/* Finds the equal bags of an excerpt, with a hash table of their positions. Whether a bag of one id
 * is new cannot be predicted, so its search branches only on collisions, which are rare. */
#include "batch/distinct.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/random.h"

#define INLINE static inline __attribute__((always_inline))

/* Bags of this many ids are first compared with the one before, which in a log of sessions is
 * often the same, and cheaper to check than to hash. */
enum { LONG_BAG = 4 };

/* Stands in for the number of such a bag until the search reaches it. */
static const uint32_t REPEATS_PREVIOUS = UINT32_MAX;

/* The bags to search. `are_single` is a constant in each of the two compiled copies of the
 * loops. */
typedef struct search {
    feature_view feature;
    const uint32_t *bags;
    int64_t count;
    bool are_single; /* each bag is one id, with no weight, and that id serves as its hash */
    const uint64_t *hashes;
} search;

INLINE uint64_t hash_bag(const search *s, int64_t bag)
{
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

/* Hashes each bag, or marks it as a repeat. In a loop of its own, the reads of many bags overlap.
 */
INLINE void hash_bags(const search *s, bag_index index)
{
    for (int64_t i = 0; i < s->count; i++) {
        int64_t bag = index_at(s->bags, i);
        bool repeats = i > 0 && feature_bag_length(&s->feature, bag) >= LONG_BAG &&
                       bags_are_equal(s, i, i - 1);
        index.numbers[i] = repeats ? REPEATS_PREVIOUS : 0;
        index.hashes[i] = repeats ? 0 : hash_bag(s, bag);
    }
}

/* At most a quarter of the slots are filled. */
static int slot_bits(int64_t bag_count)
{
    return bits_for(bag_count) + 2;
}

/* Returns the first bag that equals bag i, which enters the table if it is that one. An empty slot
 * holds UINT32_MAX. After a collision the next slot is a random one, so no ids make clusters. */
INLINE uint32_t find_first_equal(const search *s, uint32_t *slots, int shift, uint32_t i)
{
    uint64_t hash = s->hashes[i];
    /* The factor is 2^64 over the golden ratio, which keeps neighbouring ids apart. */
    uint32_t *slot = &slots[hash * UINT64_C(0x9e3779b97f4a7c15) >> shift];
    for (uint64_t collisions = 0;; slot = &slots[random_bits(hash, collisions++) >> shift]) {
        uint32_t met = *slot < i ? *slot : i;
        if (__builtin_expect(s->hashes[met] == hash, true) &&
            (s->are_single || met == i || bags_are_equal(s, i, met))) {
            return *slot = met;
        }
    }
}

/* The ids of bags that have one each, copied only if they must be. */
static const uint64_t *single_ids(excerpt e, uint64_t *room)
{
    const sb_ints ids = e.feature->ids;
    if (!e.bags && ids.type == SB_INT64) {
        return ids.data;
    }
    for (int64_t i = 0; i < e.bag_count; i++) {
        room[i] = (uint64_t)ints_at(ids, index_at(e.bags, i));
    }
    return room;
}

/* Sets index.numbers, lists the first of each set of equal bags, and returns how many there are. */
INLINE uint32_t number_bags(const excerpt *e, bool are_single, bag_index index, uint32_t *firsts)
{
    const search s = {*e->feature, e->bags, e->bag_count, are_single,
                      are_single ? single_ids(*e, index.hashes) : index.hashes};
    int bits = slot_bits(s.count);
    memset(index.slots, UINT8_MAX, sizeof *index.slots << bits);
    if (!are_single) {
        hash_bags(&s, index);
    }
    uint32_t count = 0;
    for (uint32_t i = 0; i < s.count; i++) {
        uint32_t equal = !are_single && index.numbers[i] == REPEATS_PREVIOUS
                             ? i - 1
                             : find_first_equal(&s, index.slots, 64 - bits, i);
        firsts[count] = i;
        index.numbers[i] = count; /* which the next line keeps if the bag is new */
        index.numbers[i] = index.numbers[equal];
        count += equal == i;
    }
    return count;
}

sb_status distinct_reserve(arena *memory, const excerpt *e, bag_index *index,
                           distinct_buffers *result)
{
    SB_TRY(RESERVE(memory, index->slots, INT64_C(1) << slot_bits(e->bag_count)));
    SB_TRY(RESERVE(memory, index->hashes, e->bag_count));
    SB_TRY(RESERVE(memory, index->numbers, e->bag_count));
    SB_TRY(RESERVE(memory, result->bags, e->bag_count));
    return RESERVE(memory, result->inverse, e->sample_count);
}

void distinct_bags(bag_index index, distinct_buffers result, excerpt *e)
{
    const excerpt given = *e;
    bool are_bags_samples = !given.inverse && given.sample_count == given.bag_count;
    index.numbers = are_bags_samples ? result.inverse : index.numbers;
    const feature_view *feature = given.feature;
    uint32_t count = feature_has_one_id_bags(feature) && !feature->weights
                         ? number_bags(&given, true, index, result.bags)
                         : number_bags(&given, false, index, result.bags);
    for (int64_t i = 0; given.bags && i < count; i++) {
        result.bags[i] = given.bags[result.bags[i]];
    }
    for (int64_t sample = 0; !are_bags_samples && sample < given.sample_count; sample++) {
        result.inverse[sample] = index.numbers[index_at(given.inverse, sample)];
    }
    *e = (excerpt){feature, result.bags, count, result.inverse, given.sample_count};
}
