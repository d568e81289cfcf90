/* Makes batches of records. */
#ifndef SB_DATA_ENCODE_DECODER_H
#define SB_DATA_ENCODE_DECODER_H

#include "base/team.h"
#include "batch/batch.h"
#include "data/encode/codebook.h"
#include "data/load/side_table.h"

typedef struct decoder {
    record_schema record_schema;
    side_table *side_tables; /* by form */
    codebook codebook;
} decoder;

/* The records of one form that a batch has bags from. */
typedef struct record_view {
    const uint32_t **records;
    const uint8_t **cursors; /* into each, moving on from bag to bag */
    int64_t words;           /* of them all */
    int64_t count;
    int32_t *inverse; /* which of them each sample has */
    int32_t *places;  /* for each row of a side table, its place among them + 1, or 0 */
} record_view;

/* Zero is ready for decoder_make_batch. Its memory is reused from batch to batch. */
typedef struct decoded {
    samples samples;
    misses misses; /* of all its batches so far */
    record_view *views;
    int32_t *lengths;
    char *values;
    int64_t *ids; /* of one key, before they are narrowed to the values */
    int32_t *strides;
    int32_t *inverses;
} decoded;

/* The job's tables, with the record_schema's keys and the sizes of the vocabularies. */
sb_status decoder_tables(arena *memory, const decoder *d, sb_table **tables);

/* With joins the batch is variable, and has each row of a side table once. The team only pauses. */
sb_status decoder_make_batch(arena *memory, const decoder *d, const record_list *records,
                             team reader, decoded *out);

#endif
