/* Wraps a transport's functions with checks of their buffers. It allocates nothing. */
#include "support/strict.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/dictionary.h"

enum { MAX_PENDING = 256, POISON = 0xff };

/* What a pending collective sends. An all-reduce has one block, and no counts. */
typedef struct sending {
    void *self; /* NULL if the place is free */
    uint64_t request;
    sb_blocks blocks;
    int64_t unit_bytes; /* of an element, or of the one block */
    uint64_t hash;
} sending;

static sb_transport inner;
static sending pending[MAX_PENDING];

static void require(bool holds, const char *fault)
{
    if (!holds) {
        fprintf(stderr, "rank %d: %s\n", inner.rank, fault);
        abort();
    }
}

static uint64_t hash_of(const sending *s)
{
    const sb_blocks *b = &s->blocks;
    if (!b->counts) {
        return hash_span((span){b->data, s->unit_bytes});
    }
    uint64_t hash = 0;
    for (int r = 0; r < inner.size; r++) {
        if (b->counts[r] > 0) {
            const char *block = (char *)b->data + b->offsets[r] * s->unit_bytes;
            hash = 3 * hash + hash_span((span){block, b->counts[r] * s->unit_bytes});
        }
    }
    return hash;
}

static void watch(sending s)
{
    sending *place = pending;
    while (place->self) {
        require(++place < pending + MAX_PENDING, "too many collectives are pending");
    }
    s.hash = hash_of(&s);
    *place = s;
}

static sb_request_state all_reduce(void *self, const void *sent, void *received, int count,
                                   sb_reduce_type type, sb_reduce_op op, uint64_t *request)
{
    int64_t bytes = count * (int64_t)(type == SB_REDUCE_FLOAT ? sizeof(float) : sizeof(int64_t));
    if (bytes > 0) {
        memset(received, POISON, bytes);
    }
    sb_request_state state = inner.all_reduce(self, sent, received, count, type, op, request);
    watch((sending){self, *request, {.data = (void *)sent}, .unit_bytes = bytes});
    return state;
}

static sb_request_state all_to_all_v(void *self, const sb_blocks *sent, const sb_blocks *received,
                                     int element_bytes, uint64_t *request)
{
    for (int r = 0; r < inner.size; r++) {
        if (received->counts[r] > 0) {
            memset((char *)received->data + (int64_t)received->offsets[r] * element_bytes, POISON,
                   (size_t)received->counts[r] * element_bytes);
        }
    }
    sb_request_state state = inner.all_to_all_v(self, sent, received, element_bytes, request);
    watch((sending){self, *request, *sent, .unit_bytes = element_bytes});
    return state;
}

static sb_request_state test(void *self, uint64_t request)
{
    sb_request_state state = inner.test(self, request);
    for (sending *s = pending; state == SB_REQUEST_COMPLETE && s < pending + MAX_PENDING; s++) {
        if (s->self == self && s->request == request) {
            require(hash_of(s) == s->hash, "a buffer changed while it was being sent");
            s->self = NULL;
        }
    }
    return state;
}

static void destroy(void *self, bool is_broken)
{
    for (sending *s = pending; s < pending + MAX_PENDING; s++) {
        if (s->self == self) {
            require(is_broken, "a context ended while a collective was pending");
            s->self = NULL;
        }
    }
    inner.destroy(self, is_broken);
}

void make_strict(sb_transport *table)
{
    inner = *table;
    table->all_reduce = all_reduce;
    table->all_to_all_v = all_to_all_v;
    table->test = test;
    table->destroy = destroy;
}
