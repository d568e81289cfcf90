/* A trie over the digits of the keys' hashes, in which a leaf stands as near the root as the other
 * keys allow. A change copies the shared branches on its path, and nothing else.
 *
 * Nodes come straight from the heap, and count the branches and overlays that point at them: each
 * is freed when its last overlay goes, which no arena can do. */
#include "core/overlay.h"

#include "core/numbers.h"
#include "core/random.h"

enum { DIGIT_BITS = 4, DIGITS = 1 << DIGIT_BITS, MOST_DEPTH = 64 / DIGIT_BITS, IS_BRANCH = -1 };

typedef struct node {
    _Atomic int32_t holders;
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
};

/* No two keys have the same hash, since each of its steps can be undone. */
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

/* The children lie all over the heap, and a change to a count would wait for each in turn. */
static void prefetch_children(const branch *b)
{
    for (int digit = 0; digit < DIGITS; digit++) {
        if (b->children[digit]) {
            __builtin_prefetch(b->children[digit], 1);
        }
    }
}

static node *hold(node *n)
{
    if (n) {
        n->holders++;
    }
    return n;
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than MOST_DEPTH
static void let_go(node *n)
{
    if (!n || --n->holders > 0) {
        return;
    }
    if (is_branch(n)) {
        prefetch_children((branch *)n);
        for (int digit = 0; digit < DIGITS; digit++) {
            let_go(((branch *)n)->children[digit]);
        }
    }
    free(n);
}

static void release_overlay(void *released)
{
    let_go(((overlay *)released)->root);
}

sb_status overlay_derive(arena *memory, const overlay *old, overlay **made)
{
    *made = NULL;
    SB_TRY(RESERVE(memory, *made, 1));
    (*made)->root = old ? hold(old->root) : NULL;
    return arena_defer(memory, release_overlay, *made);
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
static sb_status own_branch(node **link, int depth)
{
    node *old = *link;
    if (is_branch(old) && old->holders == 1) {
        return SB_OK;
    }
    branch *own = malloc(sizeof *own);
    if (!own) {
        return out_of_memory();
    }
    *own = (branch){.node = {1, IS_BRANCH}};
    *link = &own->node;
    if (!is_branch(old)) {
        *child_of(*link, ((leaf *)old)->hash, depth) = old;
        return SB_OK;
    }
    prefetch_children((branch *)old);
    for (int digit = 0; digit < DIGITS; digit++) {
        own->children[digit] = hold(((branch *)old)->children[digit]);
    }
    let_go(old);
    return SB_OK;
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
        SB_TRY(own_branch(link, t->depth));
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
    *added = (leaf){{1, (int32_t)value.length}, hash_of(key)};
    memcpy(added->value, value.data, (size_t)value.length);
    let_go(*t.links[t.depth]);
    *t.links[t.depth] = &added->node;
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
        let_go(*t.links[t.depth]);
        *t.links[t.depth] = NULL;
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
