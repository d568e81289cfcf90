/* Turns a shard's parcels, which list rows by bag, into a list of bags by row. */
#ifndef SB_EMBED_TRANSPOSE_H
#define SB_EMBED_TRANSPOSE_H

#include "embed/route.h"

/* A touch is one use of a row. Its upper half is the row. Its lower half is the offset of its bag's
 * vector in the exchange's buffer, or with weights, its position among the shard's ids. */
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

/* What the result points at. Zero is ready for row_lists_reserve. */
typedef struct row_lists {
    uint32_t *rows;
    uint32_t *ends;
    uint32_t *terms;
    float *weights;
} row_lists;

int64_t parcels_id_count(parcel_list parcels);

/* Up to this many ids are sorted by one thread of a team. */
int64_t transpose_most_unshared(team threads);

/* Makes room for up to `id_count` ids of this route's parcels, on this many threads. */
sb_status transpose_reserve(arena *memory, const route *r, int64_t id_count, int threads,
                            transpose_scratch *scratch);

sb_status row_lists_reserve(arena *memory, const route *r, int64_t id_count, row_lists *lists);

/* Rows come in rising order, and each row's gradients in the order of the parcels, so the sums
 * repeat to the bit on any number of threads. It needs only the ids, not the gradients. The result
 * has no `sum` yet. */
row_gradients transpose(team threads, const route *r, parcel_list parcels, int64_t shard_rows,
                        const transpose_scratch *scratch, row_lists out);

#endif
