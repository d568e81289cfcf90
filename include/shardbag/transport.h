/* A context on collectives of the caller's own, in place of MPI's. It needs no MPI_Init. Define
 * SHARDBAG_WITHOUT_MPI to compile without mpi.h. */
#ifndef SHARDBAG_TRANSPORT_H
#define SHARDBAG_TRANSPORT_H

#include <shardbag/context.h>

/* How far a collective has come. Zero is a failure, so that a callback which ends without a result,
 * as on an exception, does not pass for a success. So is any value that is not listed. */
typedef enum sb_request_state {
    SB_REQUEST_FAILED,
    SB_REQUEST_PENDING,
    SB_REQUEST_COMPLETE
} sb_request_state;

typedef enum sb_reduce_type { SB_REDUCE_FLOAT, SB_REDUCE_DOUBLE, SB_REDUCE_INT64 } sb_reduce_type;
typedef enum sb_reduce_op { SB_REDUCE_SUM, SB_REDUCE_MIN, SB_REDUCE_MAX } sb_reduce_op;

/* One side of an all-to-all. The block for rank r, or from it, is counts[r] elements that start
 * offsets[r] elements into `data`. Leave what lies between blocks alone. Sent ones may overlap. */
typedef struct sb_blocks {
    void *data;
    const int *counts;
    const int *offsets;
} sb_blocks;

/* The collectives of one group of ranks. Each function is given `self` first.
 *
 * Requests. A collective's function begins it. If it returns SB_REQUEST_PENDING, it has set
 * `*request` to any number, which the library passes to `test` until that returns another state. A
 * transport may instead block, and return SB_REQUEST_COMPLETE. The context's timeout and
 * should_interrupt cannot end a call that blocks, so such a transport needs a timeout of its own.
 *
 * Order. All ranks begin the same collectives in the same order. Several may be pending, and ranks
 * may test them in different orders, so testing one must move all of them on. Nothing else may use
 * the same channel meanwhile: give each context a group of its own.
 *
 * Buffers. What is sent never overlaps what is received. Buffers, counts and offsets stay in place,
 * and the library does not change them, until the collective is complete. If it never completes,
 * they stay allocated for as long as the process lives. A count may be zero.
 *
 * Threads. Every function is called on the thread that called the library, one call at a time, and
 * must not call the library on the same context.
 *
 * Failure. After SB_REQUEST_FAILED the library calls `explain`, and then nothing but `destroy`. */
typedef struct sb_transport {
    size_t struct_size;
    void *self;
    int rank; /* from 0, in the order in which all_gather and all_to_all_v place the ranks */
    int size; /* up to 262,144. If it is 1, all five collectives may be NULL together */
    /* Equal on the ranks that share a machine's memory and cores, and on no others. The default is
     * a hash of the host name. */
    uint64_t node;

    /* Completes on no rank before all have begun it. */
    sb_request_state (*barrier)(void *self, uint64_t *request);

    /* Copies the root's `data` to every other rank's. */
    sb_request_state (*broadcast)(void *self, void *data, int bytes, int root, uint64_t *request);

    /* Combines `count` elements of every rank. All ranks must receive the same bits, or their
     * copies of a dense model drift apart. A sum of integers wraps around. */
    sb_request_state (*all_reduce)(void *self, const void *sent, void *received, int count,
                                   sb_reduce_type type, sb_reduce_op op, uint64_t *request);

    /* `received` gets `bytes` from each rank, in the order of the ranks. */
    sb_request_state (*all_gather)(void *self, const void *sent, void *received, int bytes,
                                   uint64_t *request);

    /* Sends each rank its block. An element has 2 or 4 bytes, and a rank's count for itself is
     * zero. The two structs last only for the call; what they point to lasts as buffers do. */
    sb_request_state (*all_to_all_v)(void *self, const sb_blocks *sent, const sb_blocks *received,
                                     int element_bytes, uint64_t *request);

    /* Moves data, without waiting for other ranks. May be NULL if nothing is ever pending. */
    sb_request_state (*test)(void *self, uint64_t request);

    /* Writes why the last call failed, in at most `room` bytes with the final zero. May be NULL. */
    void (*explain)(void *self, char *text, size_t room);

    /* The last call. If `is_broken`, other ranks may not come and requests may be pending: wait for
     * neither. May be NULL. */
    void (*destroy)(void *self, bool is_broken);
} sb_transport;

/* Collective. As sb_context_create, on a copy of the table. Takes over `self`: `destroy` is called
 * once, when the context ends or before this call fails, unless struct_size is wrong. A table that
 * lacks a collective is refused at once, on this rank alone. A wrong rank or size is refused on all
 * ranks. A transport's failure, here or later, is SB_ERROR_COMMUNICATION with its explanation. */
SB_API sb_status sb_context_create_with_transport(const sb_transport *transport,
                                                  const sb_context_options *options,
                                                  sb_context **context);

/* Collective, on a context of any transport. Combines `count` elements of every rank, as for the
 * gradients of a dense model, and leaves the same bits in `values` on all. Fails, with `values` as
 * it was, if the ranks differ in `count`, `type` or `op`. */
SB_API sb_status sb_context_all_reduce(sb_context *context, void *values, int64_t count,
                                       sb_reduce_type type, sb_reduce_op op);

#endif
