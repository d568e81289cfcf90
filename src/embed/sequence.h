/* An unpooled lookup is a pooled one in which every id is a bag, and every id of every sample is a
 * sample. So it takes the same route, and a bag that samples share is still sent once. */
#ifndef SB_EMBED_SEQUENCE_H
#define SB_EMBED_SEQUENCE_H

#include "batch/dedup.h"
#include "kernel/activation.h"

/* Zero is ready. Its memory is reused from batch to batch. */
typedef struct sequence {
    feature_view key;
    int64_t row_count;
    int64_t *sample_offsets; /* into the rows */
    activation rows;
    uint32_t *offsets; /* these three are behind the key */
    uint32_t *inverse;
    uint8_t *used;
} sequence;

/* Derives the key of each unpooled lookup from the one that is sent. */
sb_status sequences_derive(arena *memory, const table_set *tables, const deduplicator *d,
                           int64_t sample_count, sequence *all);

/* Makes room for their vectors, and if asked, for gradients that start as zeros. */
sb_status sequences_reserve(arena *memory, const table_set *tables, bool has_gradients,
                            sequence *all);

#endif
