/* The world as MPI_COMM_WORLD. No other file of the command calls MPI. */
#include <math.h>
#include <mpi.h>
#include <stdlib.h>
#include <sysexits.h>
#include <unistd.h>

#include "launcher.h"
#include "world.h"

/* How long a process that exits waits for the others: after a failure, and after a stop on request,
 * when they may still be writing a checkpoint. */
enum { FAILED_PATIENCE_S = 2, STOPPED_PATIENCE_S = 60 };
enum { POLL_MICROSECONDS = 1000 };

static bool owns_mpi;
static pid_t leaver;         /* the process that called world_leave_at_exit */
static MPI_Comm leavers;     /* a copy of the world, whose barrier can match no other collective */
static MPI_Request farewell; /* receives what the rank before this one sends as it exits */

static bool has_started(void)
{
    int answer = 0;
    MPI_Initialized(&answer);
    return answer;
}

static bool is_running(void)
{
    int has_ended = 0;
    MPI_Finalized(&has_ended);
    return has_started() && !has_ended;
}

void world_start(void)
{
    if (!has_started()) {
        int thread_level = 0;
        MPI_Init_thread(NULL, NULL, MPI_THREAD_SERIALIZED, &thread_level);
        owns_mpi = true;
    }
}

int world_rank(void)
{
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank;
}

void world_take_least(int *values, int count)
{
    MPI_Allreduce(MPI_IN_PLACE, values, count, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
}

/* If MPI has ended, sb_context_create says so. */
sb_status world_join(const sb_context_options *options, sb_context **context)
{
    int ranks = 0;
    *context = NULL;
    world_start();
    if (is_running()) {
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    }
    sb_status fault = ranks == 1 ? check_launched_alone() : SB_OK;
    return fault ? fault : sb_context_create(MPI_COMM_WORLD, options, context);
}

void world_abort(int exit_status)
{
    if (is_running()) {
        MPI_Abort(MPI_COMM_WORLD, exit_status);
    }
    _Exit(exit_status);
}

void world_leave(void)
{
    if (owns_mpi && is_running()) {
        MPI_Finalize();
    }
}

static int rank_at(int distance)
{
    int ranks = 0;
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    return (world_rank() + ranks + distance) % ranks;
}

static bool do_all_exit_within(double seconds)
{
    MPI_Request request;
    int have_come = 0;
    double deadline = MPI_Wtime() + seconds;
    MPI_Ibarrier(leavers, &request);
    while (MPI_Test(&request, &have_come, MPI_STATUS_IGNORE) == MPI_SUCCESS && !have_come &&
           MPI_Wtime() < deadline) {
        usleep(POLL_MICROSECONDS);
    }
    return have_come;
}

static void leave_with(int exit_status, void *unused)
{
    (void)unused;
    if (getpid() != leaver || !is_running()) {
        return;
    }
    double patience = exit_status == EX_TEMPFAIL ? STOPPED_PATIENCE_S : FAILED_PATIENCE_S;
    MPI_Request sent;
    alarm(0); /* one that bounds a failed process's exit would now only hide its status */
    MPI_Isend(NULL, 0, MPI_BYTE, rank_at(1), 0, leavers, &sent);
    if (!do_all_exit_within(exit_status == EXIT_SUCCESS ? INFINITY : patience)) {
        world_abort(exit_status);
    }
    MPI_Wait(&sent, MPI_STATUS_IGNORE);
    MPI_Wait(&farewell, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    world_leave();
}

void world_leave_at_exit(void)
{
    if (owns_mpi && !leaver && is_running()) {
        leaver = getpid();
        MPI_Comm_dup(MPI_COMM_WORLD, &leavers);
        MPI_Irecv(NULL, 0, MPI_BYTE, rank_at(-1), 0, leavers, &farewell);
        on_exit(leave_with, NULL);
    }
}

int world_ended_neighbour(void)
{
    int has_come = 0;
    if (getpid() == leaver && is_running()) {
        MPI_Test(&farewell, &has_come, MPI_STATUS_IGNORE);
    }
    return has_come ? rank_at(-1) : -1;
}
