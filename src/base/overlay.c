/* Overlays as hash tries with path copying. A leaf stands as near the root as the other keys allow,
 * and a change copies only the shared branches on its path.
 *
 * Nodes come straight from the heap, and each is freed with the last overlay that has it. Reference
 * counts would cost a cache miss for every child of a copied branch. Instead:
 *   1. The live overlays of a chain are linked in the order of their generations.
 *   2. A node has the generation that made it, so no overlay older than that has it.
 *   3. An overlay lists in `dropped` those of its nodes that the next newer one lacks. */
#include "base/overlay.h"

#include <assert.h>
#include <pthread.h>

#include "base/numbers.h"
#include "base/random.h"

enum { DIGIT_BITS = 4, DIGITS = 1 << DIGIT_BITS, MOST_DEPTH = 64 / DIGIT_BITS, IS_BRANCH = -1 };

/* The keys whose paths are fetched side by side. */
enum { PREFETCHED_KEYS = 32 };

typedef struct node {
    struct node *next_dropped;
    uint32_t generation;
    int32_t value_bytes; /* or IS_BRANCH */
} node;

typedef struct leaf {
    node node;
    uint64_t hash;
    char value[];
} leaf;

typedef struct branch {
    node node;
    node *children[DIGITS];
} branch;

struct overlay {
    node *root;
    uint32_t generation; /* from 1 */
    overlay *older;
    overlay *newer;
    node *dropped;
};

/* Held to link an overlay, and to release one. */
static pthread_mutex_t chains_lock = PTHREAD_MUTEX_INITIALIZER;

/* No two keys have the same hash, since SplitMix64's mixing is a bijection. */
static uint64_t hash_of(uint64_t key)
{
    return random_bits(key, 0);
}

static bool is_branch(const node *n)
{
    return n && n->value_bytes == IS_BRANCH;
}

static node **child_of(node *parent, uint64_t hash, int depth)
{
    return &((branch *)parent)->children[(hash >> depth * DIGIT_BITS) % DIGITS];
}

/* Lets go of a node: passes it to the next older overlay if that has it too, or else frees it. */
static void drop(const overlay *from, node *n)
{
    overlay *older = from->older;
    if (older && n->generation <= older->generation) {
        n->next_dropped = older->dropped;
        older->dropped = n;
    } else {
        free(n);
    }
}

/* No node is newer than its parent. */
// NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_DEPTH
static void free_newer_than(uint32_t generation, node *n)
{
    if (!n || n->generation <= generation) {
        return;
    }
    for (int digit = 0; is_branch(n) && digit < DIGITS; digit++) {
        free_newer_than(generation, ((branch *)n)->children[digit]);
    }
    free(n);
}

static void release_overlay(void *released)
{
    overlay *o = released;
    pthread_mutex_lock(&chains_lock);
    if (o->newer) {
        o->newer->older = o->older;
        for (node *n = o->dropped, *next = NULL; n; n = next) {
            next = n->next_dropped;
            drop(o, n);
        }
    } else {
        free_newer_than(o->older ? o->older->generation : 0, o->root);
        if (o->older) {
            o->older->dropped = NULL;
        }
    }
    if (o->older) {
        o->older->newer = o->newer;
    }
    pthread_mutex_unlock(&chains_lock);
}

sb_status overlay_derive(arena *memory, overlay *old, overlay **made)
{
    *made = NULL;
    SB_TRY(RESERVE(memory, *made, 1));
    **made = (overlay){.generation = 1};
    if (old) {
        pthread_mutex_lock(&chains_lock);
        assert(!old->newer);
        **made = (overlay){old->root, old->generation + 1, .older = old};
        old->newer = *made;
        pthread_mutex_unlock(&chains_lock);
    }
    return arena_defer(memory, release_overlay, *made);
}

/* One level of all paths at a time, so that their cache misses overlap. Without a volatile read,
 * gcc sees no effect and removes all of it. */
static void prefetch_paths(node *root, sb_ints keys)
{
    int64_t count = keys.count;
    node *reached[PREFETCHED_KEYS];
    uint64_t hashes[PREFETCHED_KEYS];
    for (int64_t i = 0; i < count; i++) {
        reached[i] = root;
        hashes[i] = hash_of((uint64_t)ints_at(keys, i));
    }
    for (int depth = 0; count > 0 && depth + 1 < MOST_DEPTH; depth++) {
        int64_t unfinished = 0;
        for (int64_t i = 0; i < count; i++) {
            node *next = is_branch(reached[i])
                             ? *(node *volatile *)child_of(reached[i], hashes[i], depth)
                             : NULL;
            if (next) {
                __builtin_prefetch(next);
                __builtin_prefetch(child_of(next, hashes[i], depth + 1));
                reached[unfinished] = next;
                hashes[unfinished++] = hashes[i];
            }
        }
        count = unfinished;
    }
}

void overlay_prefetch(const overlay *from, sb_ints keys)
{
    for (int64_t i = 0; from && from->root && i < keys.count; i += PREFETCHED_KEYS) {
        prefetch_paths(from->root, ints_slice(keys, i, min64(keys.count - i, PREFETCHED_KEYS)));
    }
}

span overlay_find(const overlay *from, uint64_t key)
{
    uint64_t hash = hash_of(key);
    node *n = from ? from->root : NULL;
    for (int depth = 0; is_branch(n); depth++) {
        n = *child_of(n, hash, depth);
    }
    const leaf *found = (const leaf *)n;
    return found && found->hash == hash ? (span){found->value, n->value_bytes} : (span){0};
}

static sb_status out_of_memory(void)
{
    return status_new(SB_ERROR_MEMORY, "cannot allocate the memory for its changes");
}

/* Makes `*link` a branch that no other overlay has: a copy of a shared one, or a new one above a
 * leaf. */
static sb_status own_branch(const overlay *o, node **link, int depth)
{
    node *old = *link;
    if (is_branch(old) && old->generation == o->generation) {
        return SB_OK;
    }
    branch *own = malloc(sizeof *own);
    if (!own) {
        return out_of_memory();
    }
    *own = (branch){.node = {NULL, o->generation, IS_BRANCH}};
    *link = &own->node;
    if (is_branch(old)) {
        memcpy(own->children, ((branch *)old)->children, sizeof own->children);
        drop(o, old);
    } else {
        *child_of(*link, ((leaf *)old)->hash, depth) = old;
    }
    return SB_OK;
}

static void replace(const overlay *o, node **link, node *with)
{
    if (*link) {
        drop(o, *link);
    }
    *link = with;
}

/* The links from the root down to a hash's leaf, or to the empty place where that belongs. */
typedef struct trail {
    node **links[MOST_DEPTH + 1];
    int depth;
} trail;

static sb_status own_trail(overlay *o, uint64_t hash, trail *t)
{
    node **link = &o->root;
    for (t->depth = 0; is_branch(*link) || (*link && ((leaf *)*link)->hash != hash); t->depth++) {
        SB_TRY(own_branch(o, link, t->depth));
        t->links[t->depth] = link;
        link = child_of(*link, hash, t->depth);
    }
    t->links[t->depth] = link;
    return SB_OK;
}

sb_status overlay_put(overlay *to, uint64_t key, span value)
{
    trail t;
    SB_TRY(own_trail(to, hash_of(key), &t));
    leaf *added = value.length <= INT32_MAX ? malloc(sizeof *added + (size_t)value.length) : NULL;
    if (!added) {
        return out_of_memory();
    }
    *added = (leaf){{NULL, to->generation, (int32_t)value.length}, hash_of(key)};
    memcpy(added->value, value.data, (size_t)value.length);
    replace(to, t.links[t.depth], &added->node);
    return SB_OK;
}

static bool is_bare(const node *n)
{
    static node *const no_children[DIGITS];
    return memcmp(((const branch *)n)->children, no_children, sizeof no_children) == 0;
}

sb_status overlay_remove(overlay *from, uint64_t key)
{
    trail t;
    SB_TRY(own_trail(from, hash_of(key), &t));
    do {
        replace(from, t.links[t.depth], NULL);
    } while (--t.depth >= 0 && is_bare(*t.links[t.depth]));
    return SB_OK;
}

int64_t overlay_find_number(const overlay *from, uint64_t key, int64_t otherwise)
{
    const int64_t *number = (const int64_t *)overlay_find(from, key).data;
    return number ? *number : otherwise;
}

sb_status overlay_put_number(overlay *to, uint64_t key, int64_t number)
{
    return overlay_put(to, key, (span){(const char *)&number, sizeof number});
}
