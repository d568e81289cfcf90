/* Allocation that aborts the job on failure, since other ranks may be waiting for this one. */
#include "memory.h"

#include <stdio.h>
#include <stdlib.h>

#include "world.h"

void *allocate(int64_t count, size_t element_bytes)
{
    void *data = calloc((size_t)count, element_bytes);
    if (!data) {
        perror("shardbag");
        world_abort(EXIT_FAILURE);
    }
    return data;
}
