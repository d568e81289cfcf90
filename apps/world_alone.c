/* The world as one process, with no MPI. */
#include <shardbag/transport.h>
#include <stdlib.h>

#include "launcher.h"
#include "world.h"

void world_start(void)
{
}

int world_rank(void)
{
    return 0;
}

void world_take_least(int *values, int count) // NOLINT(readability-non-const-parameter)
{
    (void)values;
    (void)count;
}

sb_status world_join(const sb_context_options *options, sb_context **context)
{
    sb_transport alone = {.struct_size = sizeof alone, .size = 1};
    *context = NULL;
    sb_status fault = check_launched_alone();
    return fault ? fault : sb_context_create_with_transport(&alone, options, context);
}

void world_abort(int exit_status)
{
    _Exit(exit_status);
}

void world_leave(void)
{
}

void world_leave_at_exit(void)
{
}

int world_ended_neighbour(void)
{
    return -1;
}
