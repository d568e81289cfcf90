/* Lists the messages of each collective. */
#include "schedule.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* From these on, Open MPI's all-reduce halves its array instead of passing it along a tree. */
enum { HALVING_BYTES = 65536, HALVING_RANKS = 4 };

void *resized(void *block, size_t bytes)
{
    void *moved = realloc(block, bytes ? bytes : 1);
    if (!moved) {
        perror("the simulator");
        abort();
    }
    return moved;
}

void *zeroed(size_t bytes)
{
    return memset(resized(NULL, bytes), 0, bytes);
}

int64_t bytes_of(int count, MPI_Datatype type)
{
    int size = 0;
    MPI_Type_size(type, &size);
    return (int64_t)count * size;
}

schedule *schedule_new(MPI_Comm comm, const char *name)
{
    static int64_t created;
    schedule *s = resized(NULL, sizeof *s);
    *s = (schedule){name, created++, .comm = comm};
    MPI_Comm_rank(comm, &s->rank);
    MPI_Comm_size(comm, &s->size);
    s->unmet = zeroed((size_t)s->size * sizeof *s->unmet);
    return s;
}

void schedule_free(schedule *s)
{
    free((void *)s->unmet);
    free(s->scratch);
    free(s->actions);
    free(s);
}

/* The list doubles whenever its length is a power of two. */
static void add(schedule *s, action added)
{
    if ((s->count & (s->count - 1)) == 0) {
        s->actions = resized(s->actions, (size_t)(2 * s->count + 1) * sizeof added);
    }
    s->actions[s->count++] = added;
}

static void add_send(schedule *s, int peer, const char *data, int64_t bytes)
{
    add(s, (action){SEND, peer, .from = data, .bytes = bytes});
}

static void add_receive(schedule *s, int peer, char *data, int64_t bytes)
{
    add(s, (action){RECEIVE, peer, .to = data, .bytes = bytes});
}

static void end_round(schedule *s)
{
    add(s, (action){.kind = END_ROUND});
}

/* Dissemination. */
schedule *schedule_barrier(MPI_Comm comm)
{
    schedule *s = schedule_new(comm, "barrier");
    for (int distance = 1; distance < s->size; distance *= 2) {
        add_send(s, (s->rank + distance) % s->size, NULL, 0);
        add_receive(s, (s->rank + s->size - distance) % s->size, NULL, 0);
        end_round(s);
    }
    return s;
}

/* In a binomial tree, a rank's lowest bit is the distance to its parent. */
static int distance_to_parent(int place, int size)
{
    int distance = 1;
    while (distance < size && !(place & distance)) {
        distance *= 2;
    }
    return distance;
}

static void pass_down_tree(schedule *s, char *data, int64_t bytes, int root)
{
    int place = (s->rank + s->size - root) % s->size;
    int distance = distance_to_parent(place, s->size);
    if (place > 0) {
        add_receive(s, (place - distance + root) % s->size, data, bytes);
        end_round(s);
    }
    while ((distance /= 2) > 0) {
        if (place + distance < s->size) {
            add_send(s, (place + distance + root) % s->size, data, bytes);
        }
    }
}

schedule *schedule_broadcast(MPI_Comm comm, char *data, int64_t bytes, int root)
{
    schedule *s = schedule_new(comm, "broadcast");
    pass_down_tree(s, data, bytes, root);
    return s;
}

static void add_reduction(schedule *s, int peer, char *data, int64_t bytes)
{
    add_receive(s, peer, s->scratch, bytes);
    add(s, (action){REDUCE, .from = s->scratch, .to = data, .bytes = bytes});
}

static void reduce_along_tree(schedule *s, char *data, int64_t bytes)
{
    int to_parent = distance_to_parent(s->rank, s->size);
    for (int distance = 1; distance < to_parent && s->rank + distance < s->size; distance *= 2) {
        add_reduction(s, s->rank + distance, data, bytes);
    }
    if (s->rank > 0) {
        add_send(s, s->rank - to_parent, data, bytes);
        end_round(s);
    }
    pass_down_tree(s, data, bytes, 0);
}

/* The ranks that halve are a power of two. The first `extra` of them stand for two ranks each. */
typedef struct halvers {
    int count;
    int extra;
    int place; /* this rank's among them */
} halvers;

/* Rabenseifner's reduce-scatter and all-gather, from `distance` on. */
static void halve(schedule *s, halvers h, int distance, char *data, int count)
{
    if (distance == h.count) {
        return;
    }
    int other = h.place ^ distance;
    int peer = other + (other < h.extra ? other : h.extra);
    int counts[] = {count / 2, count - count / 2};
    int64_t bytes[] = {bytes_of(counts[0], s->type), bytes_of(counts[1], s->type)};
    char *halves[] = {data, data + bytes[0]};
    int own = h.place > other;
    add_send(s, peer, halves[!own], bytes[!own]);
    add_reduction(s, peer, halves[own], bytes[own]);
    halve(s, h, 2 * distance, halves[own], counts[own]);
    add_send(s, peer, halves[own], bytes[own]);
    add_receive(s, peer, halves[!own], bytes[!own]);
    end_round(s);
}

static void reduce_by_halving(schedule *s, char *data, int count)
{
    int64_t bytes = bytes_of(count, s->type);
    halvers h = {.count = distance_to_parent(0, s->size + 1) / 2};
    h.extra = s->size - h.count;
    bool is_paired = s->rank < 2 * h.extra;
    h.place = is_paired ? s->rank / 2 : s->rank - h.extra;
    if (!is_paired) {
        halve(s, h, 1, data, count);
    } else if (s->rank % 2 == 0) {
        add_reduction(s, s->rank + 1, data, bytes);
        halve(s, h, 1, data, count);
        add_send(s, s->rank + 1, data, bytes);
    } else {
        add_send(s, s->rank - 1, data, bytes);
        end_round(s);
        add_receive(s, s->rank - 1, data, bytes);
    }
}

schedule *schedule_all_reduce(MPI_Comm comm, const char *sent, char *received, int count,
                              MPI_Datatype type, MPI_Op op)
{
    schedule *s = schedule_new(comm, "all-reduce");
    int64_t bytes = bytes_of(count, type);
    s->type = type;
    s->op = op;
    s->scratch = resized(NULL, (size_t)bytes);
    if (sent != MPI_IN_PLACE) {
        add(s, (action){COPY, .from = sent, .to = received, .bytes = bytes});
    }
    if (bytes < HALVING_BYTES || s->size < HALVING_RANKS || sent == MPI_IN_PLACE) {
        reduce_along_tree(s, received, bytes);
    } else {
        reduce_by_halving(s, received, count);
    }
    return s;
}

void schedule_swap(schedule *s, int peer, const char *sent, int64_t sent_bytes, char *received,
                   int64_t received_bytes)
{
    if (sent_bytes > 0) {
        add_send(s, peer, sent, sent_bytes);
    }
    if (received_bytes > 0) {
        add_receive(s, peer, received, received_bytes);
    }
}
