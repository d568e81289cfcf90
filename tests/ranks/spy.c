/* The spy's collectives. It borrows the world's transport, so it never destroys that. */
#include "ranks/spy.h"

#include <sched.h>

static const uint64_t STALLED_REQUEST = UINT64_MAX;

static sb_request_state pass_on(spy *s, sb_request_state state, uint64_t *request)
{
    bool stalls = ++s->begun == s->stalls_at;
    while ((s->blocks || stalls) && state == SB_REQUEST_PENDING) {
        sched_yield();
        state = s->inner.test(s->inner.self, *request);
    }
    if (stalls) {
        s->has_stalled = true;
        *request = STALLED_REQUEST;
        return SB_REQUEST_PENDING;
    }
    return state;
}

static sb_request_state barrier(void *self, uint64_t *request)
{
    spy *s = self;
    return pass_on(s, s->inner.barrier(s->inner.self, request), request);
}

static sb_request_state broadcast(void *self, void *data, int bytes, int root, uint64_t *request)
{
    spy *s = self;
    return pass_on(s, s->inner.broadcast(s->inner.self, data, bytes, root, request), request);
}

static sb_request_state all_reduce(void *self, const void *sent, void *received, int count,
                                   sb_reduce_type type, sb_reduce_op op, uint64_t *request)
{
    spy *s = self;
    s->received = received;
    s->received_bytes = count * (type == SB_REDUCE_FLOAT ? sizeof(float) : sizeof(int64_t));
    return pass_on(s, s->inner.all_reduce(s->inner.self, sent, received, count, type, op, request),
                   request);
}

static sb_request_state all_gather(void *self, const void *sent, void *received, int bytes,
                                   uint64_t *request)
{
    spy *s = self;
    return pass_on(s, s->inner.all_gather(s->inner.self, sent, received, bytes, request), request);
}

static sb_request_state all_to_all_v(void *self, const sb_blocks *sent, const sb_blocks *received,
                                     int element_bytes, uint64_t *request)
{
    spy *s = self;
    int last = s->inner.size - 1;
    s->exchanges++;
    s->latest_exchange = s->begun + 1;
    for (int peer = 0; peer <= last; peer++) {
        bool is_far = s->nodes && s->nodes->node_of[peer] != s->nodes->node_of[s->inner.rank];
        s->sent_words += sent->counts[peer];
        s->words_between_nodes += is_far ? sent->counts[peer] : 0;
    }
    s->received = (char *)received->data + (size_t)received->offsets[last] * element_bytes;
    s->received_bytes = (size_t)received->counts[last] * element_bytes;
    return pass_on(s, s->inner.all_to_all_v(s->inner.self, sent, received, element_bytes, request),
                   request);
}

static sb_request_state test(void *self, uint64_t request)
{
    spy *s = self;
    return request == STALLED_REQUEST ? SB_REQUEST_PENDING : s->inner.test(s->inner.self, request);
}

static void explain(void *self, char *text, size_t room)
{
    spy *s = self;
    s->inner.explain(s->inner.self, text, room);
}

static void destroy(void *self, bool is_broken)
{
    spy *s = self;
    s->destroy_calls++;
    s->was_broken = is_broken;
}

sb_transport spy_table(spy *s)
{
    s->inner = world->transport;
    return (sb_transport){.struct_size = sizeof(sb_transport),
                          .self = s,
                          .rank = world->rank,
                          .size = world->size,
                          .barrier = barrier,
                          .broadcast = broadcast,
                          .all_reduce = all_reduce,
                          .all_gather = all_gather,
                          .all_to_all_v = all_to_all_v,
                          .test = s->blocks ? NULL : test,
                          .explain = explain,
                          .destroy = destroy};
}

static void destroy_context(void *context)
{
    sb_context_destroy(context);
}

sb_context *new_spied_context(spy *s)
{
    return new_context_on(spy_table(s));
}

sb_context *new_context_on(sb_transport table)
{
    sb_context *context = NULL;
    MUST(sb_context_create_with_transport(&table, NULL, &context));
    MUST(arena_defer(&test_memory, destroy_context, context));
    return context;
}
