/* Collectives over rings of shared memory, one ring for each ordered pair of ranks. In every
 * collective each rank sends one message to each rank, itself included. */
#define SHARDBAG_WITHOUT_MPI
#include "support/forked.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#ifdef MPI_VERSION
#error "transport.h must not need mpi.h"
#endif

enum { MAX_RANKS = 8, MAX_GROUPS = 128, RING_BYTES = 1 << 15, POISON = 0xff };

typedef struct ring {
    _Atomic size_t written; /* in all, since the start */
    _Atomic size_t read;
    char bytes[RING_BYTES];
} ring;

/* What the ranks of one transport share. */
typedef struct group {
    ring rings[MAX_RANKS][MAX_RANKS]; /* by sender, then receiver */
    _Atomic bool has_left[MAX_RANKS];
} group;

typedef enum kind { BARRIER, BROADCAST, ALL_REDUCE, ALL_GATHER, ALL_TO_ALL_V } kind;

/* What the sender and the receiver of a message must agree on. */
typedef struct header {
    int64_t kind;
    int64_t argument; /* the root, or the type and the operation */
    int64_t bytes;
} header;

/* A header and its payload, on their way between this rank and one peer. */
typedef struct message {
    char *place; /* of the payload, in the library's buffer */
    size_t bytes;
    char *copy; /* the header, and then the payload */
    size_t moved;
} message;

typedef struct collective {
    struct collective *next;
    uint64_t request;
    header label;
    sb_reduce_type type;
    sb_reduce_op op;
    sb_blocks blocks[2]; /* of an all-to-all-v: the sent ones, then the received */
    int element_bytes;
    message out[MAX_RANKS];
    message in[MAX_RANKS];
    int tests;
    bool has_arrived;
} collective;

typedef struct endpoint {
    group *group;
    collective *oldest;
    uint64_t begun;
    char failure[128];
} endpoint;

static int own_rank;
static int rank_count;
static group *groups;
static int groups_taken;

static void require(bool holds, const char *what)
{
    if (!holds) {
        fprintf(stderr, "the forked transport cannot %s\n", what);
        abort();
    }
}

static void *allocate(size_t bytes)
{
    void *data = calloc(1, bytes);
    require(data, "allocate");
    return data;
}

static int wait_for_ranks(pid_t *ranks)
{
    bool has_failed = false;
    int status = 0;
    for (pid_t ended = wait(&status); ended > 0; ended = wait(&status)) {
        has_failed |= status != 0;
        for (int r = 0; r < rank_count; r++) {
            ranks[r] = ranks[r] == ended ? 0 : ranks[r];
            if (WIFSIGNALED(status) && ranks[r]) {
                kill(ranks[r], SIGKILL);
            }
        }
    }
    return has_failed;
}

void fork_ranks(int count)
{
    pid_t ranks[MAX_RANKS] = {0};
    require(count >= 1 && count <= MAX_RANKS, "run that many ranks");
    rank_count = count;
    groups = mmap(NULL, MAX_GROUPS * sizeof *groups, PROT_READ | PROT_WRITE,
                  MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    require(groups != MAP_FAILED, "map its rings");
    for (own_rank = 0; own_rank < count; own_rank++) {
        ranks[own_rank] = fork();
        require(ranks[own_rank] >= 0, "fork");
        if (ranks[own_rank] == 0) {
            prctl(PR_SET_PDEATHSIG, SIGKILL);
            return;
        }
    }
    _exit(wait_for_ranks(ranks));
}

static size_t least(size_t a, size_t b)
{
    return a < b ? a : b;
}

static size_t bytes_left(const message *m)
{
    return sizeof(header) + m->bytes - m->moved;
}

static char *payload(const message *m)
{
    return m->copy + sizeof(header);
}

/* Moves as much of a message as the ring has room for, or holds. */
static void move(ring *r, message *m, bool sends)
{
    _Atomic size_t *cursor = sends ? &r->written : &r->read;
    for (;;) {
        size_t held = r->written - r->read;
        size_t at = *cursor % RING_BYTES;
        size_t bytes =
            least(least(bytes_left(m), RING_BYTES - at), sends ? RING_BYTES - held : held);
        if (bytes == 0) {
            return;
        }
        char *own = m->copy + m->moved;
        memcpy(sends ? r->bytes + at : own, sends ? own : r->bytes + at, bytes);
        m->moved += bytes;
        *cursor += bytes;
    }
}

static header header_of(const collective *c, const message *m)
{
    return (header){c->label.kind, c->label.argument, (int64_t)m->bytes};
}

static bool fail(endpoint *e, const char *what, int peer)
{
    snprintf(e->failure, sizeof e->failure, "rank %d %s", peer, what);
    return false;
}

/* Returns false on a failure. */
static bool advance(endpoint *e, collective *c)
{
    c->has_arrived = true;
    for (int peer = 0; peer < rank_count; peer++) {
        message *in = &c->in[peer];
        header expected = header_of(c, in);
        bool has_left = e->group->has_left[peer]; /* read first: all that it sent is then there */
        move(&e->group->rings[own_rank][peer], &c->out[peer], true);
        move(&e->group->rings[peer][own_rank], in, false);
        if (in->moved >= sizeof expected && memcmp(in->copy, &expected, sizeof expected) != 0) {
            return fail(e, "is in another collective, or sends another number of bytes", peer);
        }
        bool is_done = bytes_left(in) == 0 && bytes_left(&c->out[peer]) == 0;
        if (has_left && !is_done) {
            return fail(e, "has left", peer);
        }
        c->has_arrived &= is_done;
    }
    return true;
}

static message block_of(const collective *c, int side, int peer)
{
    const sb_blocks *b = &c->blocks[side];
    size_t element = (size_t)c->element_bytes;
    return (message){(char *)b->data + b->offsets[peer] * element,
                     .bytes = b->counts[peer] * element};
}

static bool is_untouched(const collective *c, int peer)
{
    const message *sides[] = {&c->out[peer], &c->in[peer]};
    for (int s = 0; c->label.kind == ALL_TO_ALL_V && s < 2; s++) {
        message now = block_of(c, s, peer);
        if (now.place != sides[s]->place || now.bytes != sides[s]->bytes) {
            return false;
        }
    }
    const message *out = sides[0];
    const message *in = sides[1];
    return (out->bytes == 0 || memcmp(out->place, payload(out), out->bytes) == 0) &&
           (in->bytes == 0 || ((unsigned char)in->place[0] == POISON &&
                               memcmp(in->place, in->place + 1, in->bytes - 1) == 0));
}

/* Integers are summed as unsigned, so that they wrap around. */
#define COMBINE(type, sum_type) \
    for (size_t i = 0; i < m->bytes / sizeof(type); i++) { \
        type a = ((type *)m->place)[i]; \
        type b = ((const type *)payload(m))[i]; \
        type chosen = (b < a) == (c->op == SB_REDUCE_MIN) ? b : a; \
        ((type *)m->place)[i] = \
            c->op == SB_REDUCE_SUM ? (type)((sum_type)a + (sum_type)b) : chosen; \
    }

/* Every rank combines the messages in the order of their senders, so all get the same bits. */
static void deliver(const collective *c, const message *m, bool combines)
{
    if (!combines) {
        memcpy(m->place, payload(m), m->bytes);
    } else if (c->type == SB_REDUCE_FLOAT) {
        COMBINE(float, float)
    } else if (c->type == SB_REDUCE_DOUBLE) {
        COMBINE(double, double)
    } else {
        COMBINE(int64_t, uint64_t)
    }
}

static void discard(collective **link)
{
    collective *c = *link;
    *link = c->next;
    for (int peer = 0; peer < rank_count; peer++) {
        free(c->out[peer].copy);
        free(c->in[peer].copy);
    }
    free(c);
}

static sb_request_state finish(endpoint *e, collective **link)
{
    const collective *c = *link;
    for (int peer = 0; peer < rank_count; peer++) {
        if (!is_untouched(c, peer)) {
            fail(e, "had its block changed in flight", peer);
            return SB_REQUEST_FAILED;
        }
    }
    for (int peer = 0; peer < rank_count; peer++) {
        if (c->in[peer].bytes > 0) {
            deliver(c, &c->in[peer], c->label.kind == ALL_REDUCE && peer > 0);
        }
    }
    discard(link);
    return SB_REQUEST_COMPLETE;
}

/* The rings carry one collective after another, so all that have not arrived move in order. */
static sb_request_state test(void *self, uint64_t request)
{
    endpoint *e = self;
    bool is_next = true;
    for (collective *c = e->oldest; c && is_next; c = c->next) {
        if (!c->has_arrived && !advance(e, c)) {
            return SB_REQUEST_FAILED;
        }
        is_next = c->has_arrived;
    }
    collective **link = &e->oldest;
    while (*link && (*link)->request != request) {
        link = &(*link)->next;
    }
    require(*link, "test a request that is not pending");
    return (*link)->tests++ > 0 && (*link)->has_arrived ? finish(e, link) : SB_REQUEST_PENDING;
}

static collective *new_collective(kind k, int argument)
{
    collective *c = allocate(sizeof *c);
    c->label = (header){k, .argument = argument};
    return c;
}

/* The receive buffers are poisoned first, so one that overlaps a send buffer spoils the result. */
static sb_request_state begin(endpoint *e, collective *c, uint64_t *request)
{
    for (message *in = c->in; in < c->in + rank_count; in++) {
        in->copy = allocate(bytes_left(in));
        if (in->bytes > 0) {
            memset(in->place, POISON, in->bytes);
        }
    }
    for (message *out = c->out; out < c->out + rank_count; out++) {
        header label = header_of(c, out);
        out->copy = memcpy(allocate(bytes_left(out)), &label, sizeof label);
        if (out->bytes > 0) {
            memcpy(payload(out), out->place, out->bytes);
        }
    }
    collective **link = &e->oldest;
    while (*link) {
        link = &(*link)->next;
    }
    *link = c;
    *request = c->request = ++e->begun;
    return SB_REQUEST_PENDING;
}

static sb_request_state barrier(void *self, uint64_t *request)
{
    return begin(self, new_collective(BARRIER, 0), request);
}

static sb_request_state broadcast(void *self, void *data, int bytes, int root, uint64_t *request)
{
    collective *c = new_collective(BROADCAST, root);
    message whole = {data, .bytes = bytes};
    if (own_rank != root) {
        c->in[root] = whole;
    }
    for (int peer = 0; own_rank == root && peer < rank_count; peer++) {
        c->out[peer] = peer == root ? (message){0} : whole;
    }
    return begin(self, c, request);
}

static sb_request_state all_reduce(void *self, const void *sent, void *received, int count,
                                   sb_reduce_type type, sb_reduce_op op, uint64_t *request)
{
    collective *c = new_collective(ALL_REDUCE, (int)(type << 8 | op));
    size_t bytes = count * (type == SB_REDUCE_FLOAT ? sizeof(float) : sizeof(int64_t));
    c->type = type;
    c->op = op;
    for (int peer = 0; peer < rank_count; peer++) {
        c->out[peer] = (message){(char *)sent, .bytes = bytes};
        c->in[peer] = (message){received, .bytes = bytes};
    }
    return begin(self, c, request);
}

static sb_request_state all_gather(void *self, const void *sent, void *received, int bytes,
                                   uint64_t *request)
{
    collective *c = new_collective(ALL_GATHER, 0);
    for (int peer = 0; peer < rank_count; peer++) {
        c->out[peer] = (message){(char *)sent, .bytes = bytes};
        c->in[peer] = (message){(char *)received + (size_t)peer * bytes, .bytes = bytes};
    }
    return begin(self, c, request);
}

static sb_request_state all_to_all_v(void *self, const sb_blocks *sent, const sb_blocks *received,
                                     int element_bytes, uint64_t *request)
{
    collective *c = new_collective(ALL_TO_ALL_V, element_bytes);
    require(sent->counts[own_rank] == 0 && received->counts[own_rank] == 0, "send to itself");
    c->blocks[0] = *sent;
    c->blocks[1] = *received;
    c->element_bytes = element_bytes;
    for (int peer = 0; peer < rank_count; peer++) {
        c->out[peer] = block_of(c, 0, peer);
        c->in[peer] = block_of(c, 1, peer);
    }
    return begin(self, c, request);
}

static void explain(void *self, char *text, size_t room)
{
    snprintf(text, room, "%s", ((endpoint *)self)->failure);
}

static void destroy(void *self, bool is_broken)
{
    endpoint *e = self;
    require(is_broken || !e->oldest, "end while a request is pending");
    e->group->has_left[own_rank] = true;
    while (e->oldest) {
        discard(&e->oldest);
    }
    free(e);
}

sb_transport forked_transport(void)
{
    require(groups_taken < MAX_GROUPS, "make any more groups");
    endpoint *e = allocate(sizeof *e);
    e->group = &groups[groups_taken++];
    return (sb_transport){.struct_size = sizeof(sb_transport),
                          .self = e,
                          .rank = own_rank,
                          .size = rank_count,
                          .barrier = barrier,
                          .broadcast = broadcast,
                          .all_reduce = all_reduce,
                          .all_gather = all_gather,
                          .all_to_all_v = all_to_all_v,
                          .test = test,
                          .explain = explain,
                          .destroy = destroy};
}
