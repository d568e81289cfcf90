/* The inside of a context: a group of ranks, their transport, and the settings that they share.
 *
 *     create --> WORKING --the transport fails, or a wait times out or is interrupted--> BROKEN
 *                   |                                                                      |
 *                   +----------------> the last holder destroys it <-----------------------+
 *
 * 1. Only this layer calls the transport, and only on the thread that called the library.
 * 2. A broken context stays broken. It calls nothing of its transport but `destroy`, and every
 *    collective on it fails with the first cause.
 * 3. A broken context lists no transfers: it has abandoned those that were in flight. The transport
 *    may still use their buffers, so the staging buffers and every transfer_arena are never freed.
 * 4. A working context is destroyed only after all its transfers have ended. */
#ifndef SB_COMM_CONTEXT_H
#define SB_COMM_CONTEXT_H

#include <shardbag/transport.h>

#include "base/arena.h"
#include "base/meter.h"
#include "comm/node_map.h"
#include "kernel/kernels.h"

/* Local work that will be needed later, which a rank does while it waits for others. */
typedef struct spare_work {
    bool (*do_some)(void *subject); /* false if none was left; may be NULL */
    void *subject;
} spare_work;

/* What the library knows about a transport, beyond its public table. */
typedef struct transport_traits {
    const char *name;     /* for messages */
    bool forbids_threads; /* MPI was started without support for them */
    bool lacks_ranks;     /* the job has ranks outside this group */
    /* Collective, and may be NULL. Finishes setting up the transport, once waits have a deadline.
     */
    sb_status (*connect)(sb_context *context);
} transport_traits;

enum { STAGING_BYTES = 1 << 18 };

/* A handle. Collectives that wait for their result copy their data through these buffers. Their
 * callers' own are often on the stack, which an abandoned transfer would later overwrite. */
typedef struct staging {
    arena memory;
    _Alignas(double) char sent[STAGING_BYTES];
    _Alignas(double) char received[STAGING_BYTES];
} staging;

struct sb_context {
    arena memory;
    sb_transport transport;
    transport_traits traits;
    staging *staging;
    int rank;
    int size;
    node_map nodes;
    int forced_levels; /* 1 or 2 by SHARDBAG_LEVELS, or 0 */
    struct roll *roll;
    double last_met; /* when the latest roll call ended, which is about the same on all ranks */
    double timeout_s;
    bool (*should_interrupt)(void *user); /* may be NULL */
    void *interrupt_user;
    int threads;                /* as asked for, or 0 to go by the cores */
    int max_threads;            /* when going by the cores, or 0 */
    int64_t grain;              /* the size of a task in its teams */
    int64_t max_exchange_words; /* what the transport's int counts allow */
    struct sb_error breakage;   /* why it is broken, if it is */
    /* The caller, each collection and each transfer_arena. Each lets go with sb_context_destroy. */
    int64_t holders;
    int64_t collections_made;
    const kernel_set *kernels;
    struct transfer *in_flight; /* a list, newest first */
    spare_work spare;
    meter meter;
};

static inline bool context_is_broken(const sb_context *context)
{
    return context->breakage.code != SB_SUCCESS;
}

/* The lowest rank that shares this one's memory. */
static inline int context_node_leader(const sb_context *context)
{
    return node_rank(&context->nodes, context->nodes.node_of[context->rank], 0);
}

/* Fails with the first cause if the context is broken. */
static inline sb_status context_check_unbroken(const sb_context *context)
{
    return sb_status_create(context->breakage.code, context->breakage.message);
}

/* Collective. Takes over the transport, whose table has all its collectives. */
sb_status context_create(const sb_transport *table, transport_traits traits,
                         const sb_context_options *options, sb_context **context);

/* Takes over a local failure that came before there was a context to agree on it through, and
 * returns it as SB_ERROR_COMMUNICATION, since the other ranks will wait in vain. */
sb_status comm_cannot_start(sb_status cause);

/* Local. A context of this rank alone, with the same kernels, which the arena destroys. */
sb_status context_alone(arena *memory, const sb_context *context, sb_context **alone);

#endif
