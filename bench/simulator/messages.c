/* A send and its receive meet once both are posted. The bytes are copied then, since all ranks are
 * in one process, and the message arrives a latency later. SimGrid's own MPI_Isend would take 70
 * microseconds of real time for that, of which a step of 256 ranks needs a quarter of a million.
 *
 * A core pays an overhead for each message that it sends or receives, and the time to copy what
 * comes from its own node, and to reduce. */
#include "messages.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* SimGrid's clock resolves no less. */
static const double TICK_SECONDS = 1e-9;

typedef struct rank_state {
    schedule *oldest; /* in flight */
    sg_sem_t news;    /* a peer has given this rank something to do */
} rank_state;

static rank_state *ranks; /* one array, which all share */
static rank_state *own;

static void join_ranks(const schedule *s)
{
    ranks = s->rank == 0 ? zeroed((size_t)s->size * sizeof *ranks) : NULL;
    MPI_Bcast(&ranks, sizeof(void *), MPI_BYTE, 0, s->comm);
    own = &ranks[s->rank];
    own->news = sg_sem_init(0);
}

void spend(double seconds)
{
    if (seconds > 0) {
        sg_actor_sleep_for(seconds);
    }
}

static void spend_on_bytes(int64_t bytes)
{
    spend((double)bytes / cluster()->node_bytes_per_s);
}

/* The link of the list that points to that collective, or the NULL that ends the list. */
static schedule **link_to(rank_state *rank, int64_t number)
{
    schedule **link = &rank->oldest;
    while (*link && (*link)->number != number) {
        link = &(*link)->newer;
    }
    return link;
}

/* Returns whether the schedule's rank now has something to do. */
static bool note_meeting(schedule *s, const action *a)
{
    bool is_near = node_of(a->peer) == node_of(s->rank);
    s->arrival = fmax(s->arrival, simgrid_get_clock() + (is_near ? 0 : cluster()->latency_s));
    s->bytes_to_copy += is_near && a->kind == RECEIVE ? a->bytes : 0;
    s->unmet[a->peer][a->kind] = NULL;
    return --s->unmet_count == 0 || s->bytes_to_copy > 0;
}

static void deliver(const action *send, const action *receive)
{
    if (send->bytes != receive->bytes) {
        fprintf(stderr, "ranks %d and %d disagree on a message's size\n", receive->peer,
                send->peer);
        abort();
    }
    if (send->bytes > 0) {
        memcpy(receive->to, send->from, (size_t)send->bytes);
    }
}

static void post(schedule *s, const action *a)
{
    schedule *other = *link_to(&ranks[a->peer], s->number);
    const action *match = other ? other->unmet[s->rank][a->kind == SEND ? RECEIVE : SEND] : NULL;
    s->unmet[a->peer][a->kind] = a;
    s->unmet_count++;
    if (match) {
        deliver(a->kind == SEND ? a : match, a->kind == SEND ? match : a);
        note_meeting(s, a);
        if (note_meeting(other, match)) {
            sg_sem_release(ranks[a->peer].news);
        }
    }
}

static void post_round(schedule *s)
{
    int64_t far_bytes[] = {[SEND] = 0, [RECEIVE] = 0};
    int node = node_of(s->rank);
    int end = s->next;
    for (; end < s->count && s->actions[end].kind <= RECEIVE; end++) {
        const action *a = &s->actions[end];
        far_bytes[a->kind] += node_of(a->peer) == node ? 0 : a->bytes;
    }
    spend((end - s->next) * cluster()->overhead_s);
    while (s->next < end) {
        post(s, &s->actions[s->next++]);
    }
    s->leaving = flow_begin("from", node, far_bytes[SEND]);
    s->entering = flow_begin("to", node, far_bytes[RECEIVE]);
}

static void act_locally(const schedule *s, const action *a)
{
    if (a->kind == COPY) {
        memcpy(a->to, a->from, (size_t)a->bytes);
    } else if (a->kind == REDUCE) {
        MPI_Reduce_local(a->from, a->to, (int)(a->bytes / bytes_of(1, s->type)), s->type, s->op);
    }
    spend_on_bytes(a->bytes);
}

/* Copies what has come, and returns the least time that the round may still take: infinity while
 * it needs a peer. */
static double seconds_left_in_round(schedule *s)
{
    while (s->bytes_to_copy > 0) {
        int64_t bytes = s->bytes_to_copy;
        s->bytes_to_copy = 0;
        spend_on_bytes(bytes);
    }
    if (s->unmet_count > 0) {
        return INFINITY;
    }
    double on_links = fmax(flow_seconds_left(&s->leaving), flow_seconds_left(&s->entering));
    return fmax(on_links, s->arrival - simgrid_get_clock());
}

/* Goes on until a round has to wait, and returns for how long at least. */
static double advance(schedule *s)
{
    while (!s->has_ended) {
        double left = seconds_left_in_round(s);
        if (left > TICK_SECONDS) {
            return left;
        }
        if (s->next == s->count) {
            s->has_ended = true;
        } else if (s->actions[s->next].kind <= RECEIVE) {
            post_round(s);
        } else {
            act_locally(s, &s->actions[s->next++]);
        }
    }
    return INFINITY;
}

/* Returns when to look again. */
static double advance_all(void)
{
    double soonest = INFINITY;
    for (schedule *s = own->oldest; s; s = s->newer) {
        double left = advance(s);
        soonest = fmin(soonest, simgrid_get_clock() + left);
    }
    return soonest;
}

void messages_begin(schedule *s)
{
    if (!own) {
        join_ranks(s);
    }
    *link_to(own, s->number) = s;
    advance(s);
}

void messages_progress(void)
{
    advance_all();
}

void messages_wait(schedule *s)
{
    for (double soonest = advance_all(); !s->has_ended; soonest = advance_all()) {
        if (isinf(soonest)) {
            sg_sem_acquire(own->news);
        } else {
            sg_sem_acquire_timeout(own->news, fmax(soonest - simgrid_get_clock(), TICK_SECONDS));
        }
    }
    *link_to(own, s->number) = s->newer;
}
