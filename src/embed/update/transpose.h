/* Turns a shard's parcels, which list rows by bag, into a list of bags by row. */
#ifndef SB_EMBED_UPDATE_TRANSPOSE_H
#define SB_EMBED_UPDATE_TRANSPOSE_H

#include "embed/route/route.h"

/* A parcel that brings a shard gradients, in any of a step's lookups. */
typedef struct gradient_parcel {
    const parcel *parcel;
    uint32_t first_id; /* the ids in the shard's parcels before it */
} gradient_parcel;

/* All of those for one shard. */
typedef struct gradient_parcels {
    gradient_parcel *items;
    int64_t count;
    int64_t id_count;
    bool has_weights; /* any of them */
} gradient_parcels;

/* A touch is one use of a row. Its upper half is the row. Its lower half is the offset of its bag's
 * gradient in the exchange's buffer, or with weights, its position among the shard's ids. */
typedef uint64_t touch;

typedef struct weighted_term {
    uint32_t gradient;
    float weight;
} weighted_term;

/* Shards use it in turn, so that it stays in cache. Zero is ready for transpose_reserve. */
typedef struct transpose_scratch {
    touch *touches[2];
    weighted_term *by_position;
    uint32_t *cursors; /* [threads, digits] */
} transpose_scratch;

/* The arrays behind the result. Zero is ready for row_lists_reserve. */
typedef struct row_lists {
    uint32_t *rows;
    uint32_t *ends;
    uint32_t *terms;
    float *weights;
} row_lists;

/* Up to this many ids are sorted by one thread of a team. */
int64_t transpose_most_unshared(team threads);

/* Makes room to sort up to `id_count` ids on this many threads. */
sb_status transpose_reserve(arena *memory, int64_t id_count, bool has_weights, int threads,
                            transpose_scratch *scratch);

sb_status row_lists_reserve(arena *memory, const gradient_parcels *parcels, row_lists *lists);

/* Rows come in rising order, and each row's gradients in the order of the parcels, so the sums
 * repeat to the bit on any number of threads. It reads only the ids, so it can run before the
 * gradients arrive. The result has no `base` or `sum` yet. */
row_gradients transpose(team threads, const gradient_parcels *parcels, int64_t shard_rows,
                        const transpose_scratch *scratch, row_lists out);

#endif
