/* Allocation for the command's few small buffers. */
#ifndef SHARDBAG_APPS_MEMORY_H
#define SHARDBAG_APPS_MEMORY_H

#include <stddef.h>
#include <stdint.h>

/* Zeroed, for the caller to free. A failure ends the job. */
void *allocate(int64_t count, size_t element_bytes);

#endif
