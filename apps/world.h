/* The processes that a launcher started together: all that the command and the Python package need
 * of MPI. A program links world_mpi.c, or world_alone.c for a world of one process with no MPI.
 * world.txt declares the exported functions to Python. */
#ifndef SHARDBAG_APPS_WORLD_H
#define SHARDBAG_APPS_WORLD_H

#include <shardbag/context.h>

/* Collective. Starts MPI for any one thread at a time, unless it has been started. */
void world_start(void);

/* These two follow world_start. The second is collective, and leaves each value's minimum over the
 * ranks in its place. */
int world_rank(void);
void world_take_least(int *values, int count);

/* Collective. Calls world_start, and makes a context of all the processes. Refuses if the launcher
 * started several, and this one is alone. */
SB_API sb_status world_join(const sb_context_options *options, sb_context **context);

/* Ends this process at once, and all the others if MPI runs. */
_Noreturn void world_abort(int exit_status);

/* Collective. Ends MPI, if world_start started it and it still runs. */
void world_leave(void);

/* Collective, after world_join. Has world_leave called when this process exits. With a status other
 * than 0, the process waits a moment for the others to exit too, and otherwise aborts them. A child
 * of fork() does neither. */
SB_API void world_leave_at_exit(void);

/* The rank before this one, in a ring, if it has begun to exit after world_leave_at_exit; or else
 * -1. So if any ranks have ended while others go on, at least one of the others can tell. */
SB_API int world_ended_neighbour(void);

#endif
