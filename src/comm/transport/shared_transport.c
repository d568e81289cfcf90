/* The transport of ranks that share a machine: each collective is one or two rounds of messages. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/handle.h"
#include "base/range.h"
#include "comm/collective.h"
#include "comm/transport/rounds.h"

/* Up to this many bytes of all ranks together, each rank combines the whole of an all-reduce. */
enum { SHORT_REDUCTION_BYTES = 1 << 17 };

enum { BARRIER, BROADCAST, ALL_REDUCE, ALL_GATHER, ALL_TO_ALL_V };

/* A message's label is its collective, and for an all-reduce the type and the operation too. */
enum { TYPE_SHIFT = 8, OP_SHIFT = 16 };

static void place(message *m, const void *data, int64_t offset, int64_t bytes)
{
    m->data = bytes > 0 ? (char *)data + offset : NULL;
    m->bytes = bytes;
}

static sb_request_state fail(machine_group *g, sb_status cause)
{
    g->failure = cause;
    meeting_leave(&g->meeting);
    return SB_REQUEST_FAILED;
}

/* A request is the count of rounds that will have ended when it is complete. */
static sb_request_state test(void *self, uint64_t request)
{
    machine_group *g = self;
    sb_status fault = group_advance(g);
    if (fault) {
        return fail(g, fault);
    }
    return g->ended >= request ? SB_REQUEST_COMPLETE : SB_REQUEST_PENDING;
}

/* Takes over the status of queueing a collective's rounds. */
static sb_request_state begun(machine_group *g, sb_status fault, uint64_t *request)
{
    *request = g->queued;
    if (fault) {
        return fail(g, fault);
    }
    group_send(g);
    return SB_REQUEST_PENDING;
}

static sb_request_state barrier(void *self, uint64_t *request)
{
    exchange_round *r = NULL;
    return begun(self, group_queue(self, BARRIER, &r), request);
}

static sb_request_state broadcast(void *self, void *data, int bytes, int root, uint64_t *request)
{
    machine_group *g = self;
    exchange_round *r = NULL;
    sb_status fault = group_queue(g, BROADCAST, &r);
    for (int other = 0; !fault && other < g->meeting.size; other++) {
        place(&r->out[other], data, 0, g->meeting.rank == root ? bytes : 0);
        place(&r->in[other], data, 0, other == root ? bytes : 0);
    }
    return begun(g, fault, request);
}

static sb_request_state all_gather(void *self, const void *sent, void *received, int bytes,
                                   uint64_t *request)
{
    machine_group *g = self;
    exchange_round *r = NULL;
    sb_status fault = group_queue(g, ALL_GATHER, &r);
    for (int64_t other = 0; !fault && other < g->meeting.size; other++) {
        place(&r->out[other], sent, 0, bytes);
        place(&r->in[other], received, other * bytes, bytes);
    }
    memcpy((char *)received + (int64_t)g->meeting.rank * bytes, sent, bytes);
    return begun(g, fault, request);
}

static void place_block(message *m, const sb_blocks *blocks, int rank, int64_t element_bytes)
{
    place(m, blocks->data, blocks->offsets[rank] * element_bytes,
          blocks->counts[rank] * element_bytes);
}

static sb_request_state all_to_all_v(void *self, const sb_blocks *sent, const sb_blocks *received,
                                     int element_bytes, uint64_t *request)
{
    machine_group *g = self;
    exchange_round *r = NULL;
    sb_status fault = group_queue(g, ALL_TO_ALL_V, &r);
    for (int other = 0; !fault && other < g->meeting.size; other++) {
        place_block(&r->out[other], sent, other, element_bytes);
        place_block(&r->in[other], received, other, element_bytes);
    }
    return begun(g, fault, request);
}

/* `result` may be `first`. Integers are summed as unsigned, so that they wrap around. */
// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DEFINE_COMBINE(name, type, sum_type) \
    static void name(sb_reduce_op op, void *result, const void *first, const void *second, \
                     int64_t bytes) \
    { \
        type *to = result; \
        const type *a = first; \
        const type *b = second; \
        int64_t count = bytes / (int64_t)sizeof(type); \
        if (op == SB_REDUCE_SUM) { \
            _Pragma("omp simd") for (int64_t i = 0; i < count; i++) \
            { \
                to[i] = (type)((sum_type)a[i] + (sum_type)b[i]); \
            } \
            return; \
        } \
        for (int64_t i = 0; i < count; i++) { \
            to[i] = (op == SB_REDUCE_MIN ? b[i] < a[i] : b[i] > a[i]) ? b[i] : a[i]; \
        } \
    }
// NOLINTEND(bugprone-macro-parentheses)

DEFINE_COMBINE(combine_floats, float, float)
DEFINE_COMBINE(combine_doubles, double, double)
DEFINE_COMBINE(combine_ints, int64_t, uint64_t)

/* The terms are combined in the order of the ranks, so whoever does it gets the same bits. */
static void combine_terms(const exchange_round *r, int size)
{
    static __typeof__(combine_floats) *const COMBINE[] = {[SB_REDUCE_FLOAT] = combine_floats,
                                                          [SB_REDUCE_DOUBLE] = combine_doubles,
                                                          [SB_REDUCE_INT64] = combine_ints};
    const message *terms = r->in;
    sb_reduce_type type = (uint8_t)(terms->label >> TYPE_SHIFT);
    sb_reduce_op op = (uint8_t)(terms->label >> OP_SHIFT);
    if (size == 1 && terms->bytes > 0) {
        memcpy(r->result, terms->data, terms->bytes);
    }
    for (int other = 1; other < size; other++) {
        COMBINE[type](op, r->result, other == 1 ? terms->data : r->result, terms[other].data,
                      terms->bytes);
    }
}

typedef struct reduction {
    const char *sent;
    char *received;
    int64_t count;
    int64_t value_bytes;
    int64_t label;
    bool is_split; /* each rank combines a share of the values, and a second round gathers them */
} reduction;

/* In bytes. */
static range share_of(const reduction *all, int rank, int size)
{
    range values = all->is_split ? range_share(all->count, rank, size) : (range){0, all->count};
    return (range){values.begin * all->value_bytes, values.end * all->value_bytes};
}

static sb_status queue_terms(machine_group *g, const reduction *all)
{
    exchange_round *r = NULL;
    int size = g->meeting.size;
    range own = share_of(all, g->meeting.rank, size);
    SB_TRY(group_queue(g, all->label, &r));
    SB_TRY(RESERVE(&g->memory, g->terms, range_size(own) * size));
    for (int other = 0; other < size; other++) {
        range theirs = share_of(all, other, size);
        place(&r->out[other], all->sent, theirs.begin, range_size(theirs));
        r->in[other].bytes = range_size(own);
    }
    place(&r->in[g->meeting.rank], all->sent, own.begin, range_size(own));
    r->result = all->received + own.begin;
    r->combine = combine_terms;
    return SB_OK;
}

static sb_status queue_results(machine_group *g, const reduction *all)
{
    exchange_round *r = NULL;
    range own = share_of(all, g->meeting.rank, g->meeting.size);
    SB_TRY(group_queue(g, all->label, &r));
    for (int other = 0; other < g->meeting.size; other++) {
        range theirs = share_of(all, other, g->meeting.size);
        place(&r->out[other], all->received, own.begin, range_size(own));
        place(&r->in[other], all->received, theirs.begin, range_size(theirs));
    }
    r->sends_result = true;
    return SB_OK;
}

static sb_request_state all_reduce(void *self, const void *sent, void *received, int count,
                                   sb_reduce_type type, sb_reduce_op op, uint64_t *request)
{
    machine_group *g = self;
    reduction all = {sent, received, count,
                     type == SB_REDUCE_FLOAT ? sizeof(float) : sizeof(int64_t),
                     .label = ALL_REDUCE | type << TYPE_SHIFT | op << OP_SHIFT};
    all.is_split = all.count * all.value_bytes * g->meeting.size > SHORT_REDUCTION_BYTES;
    sb_status fault = queue_terms(g, &all);
    return begun(g, !fault && all.is_split ? queue_results(g, &all) : fault, request);
}

static void explain(void *self, char *text, size_t room)
{
    snprintf(text, room, "%s", sb_status_message(((machine_group *)self)->failure));
}

static void destroy(void *self, bool is_broken)
{
    (void)is_broken;
    group_destroy(self);
}

/* The system may forbid one process to read another, as Yama and some containers do. */
static sb_status connect_ranks(sb_context *context)
{
    machine_group *g = context->transport.self;
    const char *setting = getenv("SHARDBAG_SINGLE_COPY");
    SB_TRY(comm_barrier(context));
    int64_t can_read = !(setting && strcmp(setting, "0") == 0) && group_can_read_peers(g);
    SB_TRY(comm_reduce_ints(context, COMM_MIN, &can_read, 1));
    if (can_read) {
        group_read_peers(g);
    }
    return SB_OK;
}

sb_status sb_context_create_shared(const char *name, int rank, int size,
                                   const sb_context_options *options, sb_context **context)
{
    machine_group *g = NULL;
    *context = NULL;
    SB_TRY(require_given(name, "name"));
    SB_TRY(group_create(name, rank, size, &g));
    sb_transport table = {.struct_size = sizeof table,
                          .self = g,
                          .rank = rank,
                          .size = size,
                          .node = 1,
                          .barrier = barrier,
                          .broadcast = broadcast,
                          .all_reduce = all_reduce,
                          .all_gather = all_gather,
                          .all_to_all_v = all_to_all_v,
                          .test = test,
                          .explain = explain,
                          .destroy = destroy};
    transport_traits traits = {.name = "shared memory", .connect = connect_ranks};
    return context_create(&table, traits, options, context);
}
