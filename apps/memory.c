/* Allocation that aborts the job on failure, since other ranks may be waiting for this one. */
#include "memory.h"

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

void *allocate(int64_t count, size_t element_bytes)
{
    void *data = calloc((size_t)count, element_bytes);
    if (!data) {
        perror("shardbag");
        MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    }
    return data;
}
