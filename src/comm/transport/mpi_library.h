/* The name of the MPI library that is loaded. */
#ifndef SB_COMM_TRANSPORT_MPI_LIBRARY_H
#define SB_COMM_TRANSPORT_MPI_LIBRARY_H

#include <stddef.h>

/* Writes how the loaded library names itself, on one line. It needs no MPI_Init. */
void comm_name_library(char *text, size_t room);

#endif
