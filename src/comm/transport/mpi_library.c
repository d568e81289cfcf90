/* Shortens MPI's version string to the library's name and release. */
#include "comm/transport/mpi_library.h"

#include <mpi.h>
#include <stdio.h>
#include <string.h>

/* Open MPI names itself in a list with commas, and MPICH on the first of many lines. */
void comm_name_library(char *text, size_t room)
{
    char full[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length = 0;
    MPI_Get_library_version(full, &length);
    snprintf(text, room, "%.*s", (int)strcspn(full, ",\n"), full);
    for (char *tab = strchr(text, '\t'); tab; tab = strchr(tab, '\t')) {
        *tab = ' ';
    }
}
