/* A collective as rounds of messages, by the algorithms of Open MPI 4.1's non-blocking ones.
 * SimGrid's own would mislead: its MPI_Iallreduce sends the whole array to every other rank, and
 * its MPI_Ialltoallv sends a message for a count of zero. */
#ifndef SB_BENCH_SIMULATOR_SCHEDULE_H
#define SB_BENCH_SIMULATOR_SCHEDULE_H

#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>

#include "cluster.h"

/* COPY and REDUCE are local, and end their round. */
typedef enum action_kind { SEND, RECEIVE, COPY, REDUCE, END_ROUND } action_kind;

typedef struct action {
    action_kind kind;
    int peer;
    const char *from;
    char *to;
    int64_t bytes;
} action;

typedef struct schedule {
    const char *name;
    int64_t number; /* the same on all ranks */
    MPI_Comm comm;
    int rank;
    int size;
    MPI_Datatype type; /* of a reduction */
    MPI_Op op;
    char *scratch;
    action *actions;
    int count;

    /* How far messages.c has come, and the state of the current round. */
    int next;
    bool has_ended;
    const action *(*unmet)[2]; /* for each peer, the send and the receive that wait for it */
    int unmet_count;
    int64_t bytes_to_copy;
    double arrival; /* of the last message that has been met */
    sg_exec_t leaving;
    sg_exec_t entering;
    struct schedule *newer;
} schedule;

schedule *schedule_barrier(MPI_Comm comm);
schedule *schedule_broadcast(MPI_Comm comm, char *data, int64_t bytes, int root);
schedule *schedule_all_reduce(MPI_Comm comm, const char *sent, char *received, int count,
                              MPI_Datatype type, MPI_Op op);

/* An empty one. A schedule_swap with each rank makes it an all-to-all-v or an all-gather. */
schedule *schedule_new(MPI_Comm comm, const char *name);
void schedule_swap(schedule *s, int peer, const char *sent, int64_t sent_bytes, char *received,
                   int64_t received_bytes);

void schedule_free(schedule *s);

int64_t bytes_of(int count, MPI_Datatype type);

/* These end the simulation if memory has run out. */
void *resized(void *block, size_t bytes);
void *zeroed(size_t bytes);

#endif
