/* The inside of a context. Only this layer touches its communicator. */
#ifndef SB_COMM_CONTEXT_H
#define SB_COMM_CONTEXT_H

#include <shardbag/context.h>

#include "base/meter.h"
#include "kernel/kernels.h"

/* Local work that will be needed later, and that a wait may as well be spent on. */
typedef struct spare_work {
    bool (*do_some)(void *subject); /* false if none was left; may be NULL */
    void *subject;
} spare_work;

struct sb_context {
    arena memory;
    MPI_Comm comm;
    int rank;
    int size;
    int node; /* the lowest rank that shares this one's memory */
    double timeout_s;
    int threads;                /* as asked for, or 0 to go by the cores */
    int64_t grain;              /* of its teams */
    int64_t max_exchange_words; /* what MPI's int counts allow */
    struct sb_error breakage;   /* why a transfer was abandoned, if one was */
    int64_t holders; /* the caller, and each collection; each ends with sb_context_destroy */
    int64_t collections_made;
    const kernel_set *kernels;
    struct transfer *in_flight; /* a list, newest first */
    spare_work spare;
    meter meter;
};

/* A broken context calls MPI no more, and every collective on it fails with the first cause. */
static inline bool context_is_broken(const sb_context *context)
{
    return context->breakage.code != SB_SUCCESS;
}

/* Local. A context of this rank alone, with the same kernels, which the arena ends. */
sb_status context_alone(arena *memory, const sb_context *context, sb_context **alone);

#endif
