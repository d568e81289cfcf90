/* Numbers distinct 64-bit hashes from 0, in the order in which they are added. */
#ifndef SB_BASE_HASH_INDEX_H
#define SB_BASE_HASH_INDEX_H

#include "base/arena.h"

typedef struct hash_slot {
    uint64_t hash;
    int64_t place; /* its number + 1, or 0 in an empty slot */
} hash_slot;

/* Zero is an empty index. It always grows in the same arena. */
typedef struct hash_index {
    int64_t count;
    uint64_t *hashes; /* by number */
    hash_slot *slots; /* open addressing, at most half full */
    uint64_t mask;    /* the number of slots, less one */
} hash_index;

/* The slot that holds the hash, or else the empty one where it belongs. The index has slots. */
static inline hash_slot *hash_index_slot(const hash_index *index, uint64_t hash)
{
    uint64_t at = hash & index->mask;
    while (index->slots[at].hash != hash && index->slots[at].place) {
        at = (at + 1) & index->mask;
    }
    return &index->slots[at];
}

/* The hash's number, or -1. */
static inline int64_t hash_index_find(const hash_index *index, uint64_t hash)
{
    return index->count ? hash_index_slot(index, hash)->place - 1 : -1;
}

/* Gives the hash's number, after adding the hash if it is new. */
sb_status hash_index_add(arena *memory, hash_index *index, uint64_t hash, int64_t *number);

/* Replaces each hash by its number + 1, or by 0. Returns how many were not found. */
int64_t hash_index_translate(const hash_index *index, int64_t *hashes, int64_t count);

/* Forgets the hashes and keeps the memory. */
void hash_index_clear(hash_index *index);

int64_t hash_index_bytes(const hash_index *index);

#endif
