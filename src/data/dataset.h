/* Records in memory, and the batches made from them. */
#ifndef SB_DATA_DATASET_H
#define SB_DATA_DATASET_H

#include "batch/batch.h"
#include "core/team.h"
#include "data/encoder.h"

/* Zero is an empty dataset. */
typedef struct dataset {
    int64_t row_count;
    const uint8_t **records;
    int64_t bytes;
    uint64_t digest; /* of all records, in order */
    uint8_t *chunk;  /* the free end of the newest chunk of records */
    int64_t chunk_room;
} dataset;

/* Zero is ready for dataset_gather. Its memory is reused from batch to batch. */
typedef struct gathered {
    samples samples;
    const uint8_t **cursors;
    int32_t *lengths;
    int64_t *values;
} gathered;

/* Adds the encoder's latest record. */
sb_status dataset_append(arena *memory, dataset *d, const encoder *e);

/* Makes a plain batch of the listed rows, with their labels and dense values. The team only pauses.
 */
sb_status dataset_gather(arena *memory, const dataset *d, const encoder *e, sb_ints rows,
                         team reader, gathered *out);

#endif
