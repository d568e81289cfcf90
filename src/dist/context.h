/* The inside of a context. Only this layer touches its communicator. */
#ifndef SB_DIST_CONTEXT_H
#define SB_DIST_CONTEXT_H

#include <shardbag/context.h>

#include "kernel/kernels.h"

struct sb_context {
    arena memory;
    MPI_Comm comm;
    int rank;
    int size;
    int node_size; /* the ranks that share this one's memory, itself included */
    double timeout_s;
    int64_t max_exchange_words; /* what MPI's int counts allow */
    bool is_broken;             /* a transfer was abandoned, so MPI must not be called again */
    int64_t collections_made;
    const kernel_set *kernels;
};

#endif
