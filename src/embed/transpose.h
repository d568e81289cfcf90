/* Turns a shard's parcels, which list rows by bag, into a list of bags by row. */
#ifndef SB_EMBED_TRANSPOSE_H
#define SB_EMBED_TRANSPOSE_H

#include "embed/route.h"

/* One use of a row. */
typedef struct touch {
    uint32_t row;
    uint32_t gradient; /* the offset of its bag's vector in the exchange's buffer */
    float weight;
} touch;

/* All shards use it in turn, so that it stays in cache. */
typedef struct transpose_scratch {
    touch *touches[2];
    uint32_t *rows;
    uint32_t *ends;
    uint32_t *terms;
    float *weights;
    float *sum;
} transpose_scratch;

int64_t parcels_id_count(parcel_list parcels);

sb_status transpose_reserve(arena *memory, parcel_list parcels, transpose_scratch *scratch);

/* Rows come in rising order, and each row's gradients in the order of the parcels, so the sums
 * repeat to the bit. `base` is the buffer that holds the parcels' vectors. */
row_gradients transpose(parcel_list parcels, int64_t shard_rows, const float *base,
                        const transpose_scratch *scratch);

#endif
