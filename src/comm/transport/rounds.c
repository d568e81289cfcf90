/* Lays out a channel for each ordered pair of ranks, and moves the queue of rounds through them. */
#include "comm/transport/rounds.h"

#include "base/clock.h"
#include "base/handle.h"
#include "base/random.h"

/* A rank's rings together take no more than BYTES_FOR_RANK, however many peers it has. */
enum { MAX_RANKS = 1024, BYTES_FOR_RANK = 1 << 20, MAX_RING_BYTES = 1 << 18 };

/* How often a rank that waits checks that the others are still there. */
static const double ROLL_CALL_SECONDS = 0.1;

/* What a rank says of itself. The shared memory has one for each rank, and then the rings. */
typedef struct card {
    _Alignas(ring) _Atomic uint64_t tag; /* random, and zero until the rank has joined */
    char *address;                       /* of the tag, as that rank has mapped it */
} card;

typedef struct peer {
    channel to;
    channel from;
    bool has_gone;
} peer;

static int64_t ring_capacity(int size)
{
    int64_t bytes = MAX_RING_BYTES;
    while (bytes * size > BYTES_FOR_RANK) {
        bytes /= 2;
    }
    return bytes;
}

static size_t ring_offset(int size, int sender, int receiver)
{
    size_t index = (size_t)sender * size + receiver;
    return size * sizeof(card) + index * (sizeof(ring) + ring_capacity(size));
}

static card *card_of(const machine_group *g, int rank)
{
    return (card *)g->meeting.shared + rank;
}

sb_status group_create(const char *name, int rank, int size, machine_group **group)
{
    meeting m;
    machine_group *g = NULL;
    if (size < 1 || size > MAX_RANKS) {
        return REFUSE("from 1 to %d ranks can share memory, not %d", MAX_RANKS, size);
    }
    if (rank < 0 || rank >= size) {
        return REFUSE("there is no rank %d among %d, which count from 0", rank, size);
    }
    SB_TRY(meeting_init(&m, name, rank, size, ring_offset(size, size, 0)));
    SB_TRY(HANDLE_NEW(g));
    g->meeting = m;
    sb_status status = RESERVE(&g->memory, g->peers, size);
    if (status) {
        handle_free(g);
        return status;
    }
    *group = g;
    return SB_OK;
}

void group_destroy(machine_group *g)
{
    meeting_leave(&g->meeting);
    sb_status_free(g->failure);
    handle_free(g);
}

static void open_channels(machine_group *g)
{
    const meeting *m = &g->meeting;
    int64_t capacity = ring_capacity(m->size);
    for (int other = 0; other < m->size; other++) {
        ring *out = (ring *)(m->shared + ring_offset(m->size, m->rank, other));
        ring *in = (ring *)(m->shared + ring_offset(m->size, other, m->rank));
        g->peers[other] = (peer){.to = {out, capacity, m, .rank = other},
                                 .from = {in, capacity, m, .rank = other}};
    }
    card *own = card_of(g, m->rank);
    own->address = (char *)&own->tag;
    own->tag = random_tag() | 1;
}

/* The queue's length varies with the ranks' pace. With some to spare, steps allocate nothing. */
static sb_status add_unused_rounds(machine_group *g)
{
    enum { COUNT = 16 };
    exchange_round *rounds = NULL;
    SB_TRY(RESERVE(&g->memory, rounds, COUNT));
    for (exchange_round *r = rounds; r < rounds + COUNT; r++) {
        SB_TRY(RESERVE(&g->memory, r->out, g->meeting.size));
        SB_TRY(RESERVE(&g->memory, r->in, g->meeting.size));
        r->next = g->unused;
        g->unused = r;
    }
    return SB_OK;
}

sb_status group_queue(machine_group *g, int64_t label, exchange_round **queued)
{
    SB_TRY(g->unused ? SB_OK : add_unused_rounds(g));
    exchange_round *r = g->unused;
    g->unused = r->next;
    *r = (exchange_round){.out = r->out, .in = r->in};
    for (int other = 0; other < g->meeting.size; other++) {
        r->out[other] = r->in[other] = (message){.label = label};
    }
    exchange_round **link = &g->oldest;
    while (*link) {
        link = &(*link)->next;
    }
    *queued = *link = r;
    g->queued++;
    return SB_OK;
}

/* Each rank starts with its neighbour, so that they do not all turn to the same one. */
static int peer_at(const machine_group *g, int step)
{
    return (g->meeting.rank + step) % g->meeting.size;
}

/* Later rounds are sent ahead, so that a peer need not wait for this rank to look again. */
static void send_to(machine_group *g, int other)
{
    for (exchange_round *r = g->oldest; r && (r == g->oldest || !r->sends_result); r = r->next) {
        channel_send(&g->peers[other].to, &r->out[other]);
        if (!message_has_passed(&r->out[other])) {
            return;
        }
    }
}

void group_send(machine_group *g)
{
    for (int step = 1; g->meeting.shared && step < g->meeting.size; step++) {
        send_to(g, peer_at(g, step));
    }
}

static bool is_done_with(const machine_group *g, int other)
{
    return message_has_passed(&g->oldest->in[other]) &&
           channel_has_sent(&g->peers[other].to, &g->oldest->out[other]);
}

/* Clears `is_done` unless the oldest round needs no more of this peer. One that had gone before
 * this call has sent all that it ever will. */
static sb_status receive_from(machine_group *g, int other, bool *is_done)
{
    const peer *p = &g->peers[other];
    message *m = &g->oldest->in[other];
    if (g->oldest->combine && m->bytes > 0) {
        m->data = g->terms + other * m->bytes; /* anew each time, since `terms` moves as it grows */
    }
    SB_TRY(status_at(channel_receive(&p->from, m), "rank %d", other));
    if (is_done_with(g, other)) {
        return SB_OK;
    }
    *is_done = false;
    return p->has_gone ? status_new(SB_ERROR_COMMUNICATION, "rank %d has ended or left", other)
                       : SB_OK;
}

static void end_oldest(machine_group *g)
{
    exchange_round *r = g->oldest;
    if (r->combine) {
        r->combine(r, g->meeting.size);
    }
    g->oldest = r->next;
    r->next = g->unused;
    g->unused = r;
    g->ended++;
}

static void call_roll(machine_group *g)
{
    double now = clock_seconds();
    if (now - g->roll_called_at < ROLL_CALL_SECONDS) {
        return;
    }
    g->roll_called_at = now;
    for (int step = 1; step < g->meeting.size; step++) {
        int other = peer_at(g, step);
        if (!is_done_with(g, other) && card_of(g, other)->tag) {
            g->peers[other].has_gone = meeting_process_of(&g->meeting, other) < 0;
        }
    }
}

static sb_status advance_oldest(machine_group *g, bool *is_done)
{
    group_send(g);
    for (int step = 1; step < g->meeting.size; step++) {
        SB_TRY(receive_from(g, peer_at(g, step), is_done));
    }
    (*is_done ? end_oldest : call_roll)(g);
    return SB_OK;
}

sb_status group_advance(machine_group *g)
{
    if (!g->meeting.shared) {
        SB_TRY(meeting_advance(&g->meeting));
        if (!g->meeting.shared) {
            return SB_OK;
        }
        open_channels(g);
    }
    for (bool is_done = true; is_done && g->oldest;) {
        SB_TRY(advance_oldest(g, &is_done));
    }
    return SB_OK;
}

bool group_can_read_peers(const machine_group *g)
{
    for (int step = 1; step < g->meeting.size; step++) {
        const card *theirs = card_of(g, peer_at(g, step));
        pid_t process = meeting_process_of(&g->meeting, peer_at(g, step));
        uint64_t tag = 0;
        if (process <= 0 ||
            !copy_from_process(process, theirs->address, (char *)&tag, sizeof tag) ||
            tag != theirs->tag) {
            return false;
        }
    }
    return true;
}

void group_read_peers(machine_group *g)
{
    for (int step = 1; step < g->meeting.size; step++) {
        peer *p = &g->peers[peer_at(g, step)];
        p->to.process = p->from.process = meeting_process_of(&g->meeting, peer_at(g, step));
    }
}
