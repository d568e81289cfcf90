/* A core pays an overhead for each message that it sends or receives, and the time to copy what
 * comes from its own node, and to reduce. */
#include "messages.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* From simgrid/actor.h, so that the linters need no SimGrid. */
void sg_actor_sleep_for(double duration);

enum { MAX_WATCHED = 256 };

/* How often a rank that waits for a flow looks at its messages. */
static const double POLL_SECONDS = 20e-6;

static schedule *oldest; /* in flight */

double setting(const char *name)
{
    const char *text = getenv(name);
    return text ? strtod(text, NULL) : 0;
}

static int node_of(int rank)
{
    static int node_ranks;
    node_ranks = node_ranks ? node_ranks : (int)setting("CLUSTER_NODE_RANKS");
    return rank / node_ranks;
}

bool is_on_this_node(const schedule *s, int peer)
{
    return node_of(peer) == node_of(s->rank);
}

void spend(double seconds)
{
    if (seconds > 0) {
        sg_actor_sleep_for(seconds);
    }
}

static void spend_on_bytes(int64_t bytes)
{
    spend((double)bytes / setting("CLUSTER_NODE_GBYTES") * 1e-9);
}

static void post(const schedule *s, action *a)
{
    if (a->kind == RECEIVE) {
        MPI_Irecv(a->to, (int)a->bytes, MPI_BYTE, a->peer, s->tag, s->comm, &a->request);
    } else {
        MPI_Isend(a->from, (int)a->bytes, MPI_BYTE, a->peer, s->tag, s->comm, &a->request);
    }
}

static void post_round(schedule *s)
{
    int64_t far_bytes[DIRECTIONS] = {0};
    int end = s->posted;
    for (; end < s->count && s->actions[end].kind <= RECEIVE; end++) {
        const action *a = &s->actions[end];
        far_bytes[a->kind == SEND ? LEAVING : ENTERING] +=
            is_on_this_node(s, a->peer) ? 0 : a->bytes;
    }
    spend((end - s->posted) * setting("CLUSTER_OVERHEAD_US") * 1e-6);
    while (s->posted < end) {
        post(s, &s->actions[s->posted++]);
    }
    for (direction way = LEAVING; way < DIRECTIONS; way++) {
        s->flows[way] = flow_begin(node_of(s->rank), way, far_bytes[way]);
    }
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

/* Goes on until a message or a flow is under way, or the schedule ends. Returns the least time that
 * the flows may still take if only they are awaited, and otherwise infinity. */
static double advance(schedule *s)
{
    while (true) {
        while (s->done < s->posted && s->actions[s->done].request == MPI_REQUEST_NULL) {
            s->done++;
        }
        if (s->done < s->posted) {
            return INFINITY;
        }
        double left =
            fmax(flow_seconds_left(&s->flows[LEAVING]), flow_seconds_left(&s->flows[ENTERING]));
        if (left > 0 || s->done == s->count) {
            return left > 0 ? left : INFINITY;
        }
        if (s->actions[s->done].kind <= RECEIVE) {
            post_round(s);
        } else {
            act_locally(s, &s->actions[s->posted++]);
        }
    }
}

static bool has_ended(const schedule *s)
{
    return s->done == s->count && !s->flows[LEAVING] && !s->flows[ENTERING];
}

static bool needs_copying(const schedule *s, const action *a)
{
    return a->kind == RECEIVE && is_on_this_node(s, a->peer);
}

typedef struct watch_list {
    int count;
    MPI_Request requests[MAX_WATCHED + 1];
    schedule *schedules[MAX_WATCHED];
    action *actions[MAX_WATCHED];
} watch_list;

/* SimGrid is slow to watch many messages. The order in which they arrive matters only for those
 * that the core must copy, so of the others each round's first will do. */
static void watch(watch_list *w, schedule *s)
{
    for (int i = s->done; i < s->posted && w->count < MAX_WATCHED; i++) {
        action *a = &s->actions[i];
        if (a->request != MPI_REQUEST_NULL && (i == s->done || needs_copying(s, a))) {
            w->requests[w->count] = a->request;
            w->schedules[w->count] = s;
            w->actions[w->count++] = a;
        }
    }
}

/* MPI_Testany, as a wait that a message to oneself cuts short. SimGrid 3.32 never takes a message
 * that a test has completed off a list, which it searches for every later one. */
static int test_any(watch_list *w)
{
    static MPI_Request alarm[2];
    static bool is_set;
    int index = MPI_UNDEFINED;
    if (!is_set) {
        MPI_Irecv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &alarm[0]);
        MPI_Isend(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_SELF, &alarm[1]);
    }
    w->requests[w->count] = alarm[0];
    MPI_Waitany(w->count + 1, w->requests, &index, MPI_STATUS_IGNORE);
    is_set = index < w->count;
    if (!is_set) {
        MPI_Wait(&alarm[1], MPI_STATUS_IGNORE);
    }
    return is_set ? index : MPI_UNDEFINED;
}

/* Returns whether a message had arrived. */
static bool take_message(bool waits)
{
    static watch_list w;
    w.count = 0;
    for (schedule *s = oldest; s; s = s->newer) {
        watch(&w, s);
    }
    int index = MPI_UNDEFINED;
    if (waits) {
        MPI_Waitany(w.count, w.requests, &index, MPI_STATUS_IGNORE);
    } else if (w.count > 0) {
        index = test_any(&w);
    }
    if (index == MPI_UNDEFINED) {
        return false;
    }
    action *a = w.actions[index];
    a->request = MPI_REQUEST_NULL;
    if (needs_copying(w.schedules[index], a)) {
        spend_on_bytes(a->bytes);
    }
    return true;
}

static schedule **link_to(const schedule *s)
{
    schedule **link = &oldest;
    while (*link != s) {
        link = &(*link)->newer;
    }
    return link;
}

void messages_begin(schedule *s)
{
    *link_to(NULL) = s;
    advance(s);
}

static double advance_all(void)
{
    double least = INFINITY;
    for (schedule *s = oldest; s; s = s->newer) {
        least = fmin(least, advance(s));
    }
    return least;
}

void messages_progress(void)
{
    do {
        advance_all();
    } while (take_message(false));
}

void messages_wait(schedule *s)
{
    for (double left = advance_all(); !has_ended(s); left = advance_all()) {
        if (!take_message(isinf(left))) {
            spend(oldest->newer ? fmin(left, POLL_SECONDS) : left);
        }
    }
    *link_to(s) = s->newer;
}
