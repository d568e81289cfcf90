/* Stands in for the other mpi_ files in a library without MPI, which lacks sb_context_create. */
#include <stdio.h>

#include "comm/transport/mpi_library.h"

void comm_name_library(char *text, size_t room)
{
    snprintf(text, room, "none");
}
