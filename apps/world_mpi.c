/* The world as MPI_COMM_WORLD. No other file of the command calls MPI. */
#include <mpi.h>
#include <stdlib.h>

#include "launcher.h"
#include "world.h"

static bool owns_mpi;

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
