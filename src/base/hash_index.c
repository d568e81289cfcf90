/* A hash table whose keys are hashes already, so that a search touches one cache line. */
#include "base/hash_index.h"

#include "base/numbers.h"

enum { MIN_SLOTS = 16, PREFETCH_DISTANCE = 16 };

/* Small tables stay sparser: they are in cache anyway, and a second probe is mispredicted. */
enum { SPARSE_SLOTS = 1 << 14, SPARSE_SLOTS_PER_HASH = 8 };

static void clear_slots(const hash_index *index)
{
    memset(index->slots, 0, (index->mask + 1) * sizeof *index->slots);
}

static sb_status double_slots(arena *memory, hash_index *index)
{
    int64_t slot_count = max64(MIN_SLOTS, 2 * ((int64_t)index->mask + 1));
    SB_TRY(RESERVE(memory, index->slots, slot_count));
    SB_TRY(RESERVE(memory, index->hashes, slot_count / 2));
    index->mask = (uint64_t)slot_count - 1;
    clear_slots(index);
    for (int64_t number = 0; number < index->count; number++) {
        uint64_t hash = index->hashes[number];
        *hash_index_slot(index, hash) = (hash_slot){hash, number + 1};
    }
    return SB_OK;
}

sb_status hash_index_add(arena *memory, hash_index *index, uint64_t hash, int64_t *number)
{
    int64_t slot_count = (int64_t)index->mask + 1;
    if (index->count >= slot_count / (slot_count < SPARSE_SLOTS ? SPARSE_SLOTS_PER_HASH : 2)) {
        SB_TRY(double_slots(memory, index));
    }
    hash_slot *slot = hash_index_slot(index, hash);
    if (!slot->place) {
        index->hashes[index->count++] = hash;
        *slot = (hash_slot){hash, index->count};
    }
    *number = slot->place - 1;
    return SB_OK;
}

int64_t hash_index_translate(const hash_index *index, int64_t *hashes, int64_t count)
{
    int64_t unknown = 0;
    hash_index own = *index; /* a local copy, which stores to `hashes` cannot alias */
    for (int64_t i = 0; i < count; i++) {
        if (own.count > 0 && i + PREFETCH_DISTANCE < count) {
            __builtin_prefetch(&own.slots[(uint64_t)hashes[i + PREFETCH_DISTANCE] & own.mask]);
        }
        hashes[i] = hash_index_find(&own, (uint64_t)hashes[i]) + 1;
        unknown += hashes[i] == 0;
    }
    return unknown;
}

void hash_index_clear(hash_index *index)
{
    if (index->count) {
        clear_slots(index);
        index->count = 0;
    }
}

int64_t hash_index_bytes(const hash_index *index)
{
    return (int64_t)(index->mask * sizeof *index->slots) +
           index->count * (int64_t)sizeof *index->hashes;
}
