/* Decodes records into a batch, with its dense inputs, labels and weights. */
#ifndef SB_DATA_ENCODE_DECODER_H
#define SB_DATA_ENCODE_DECODER_H

#include "base/team.h"
#include "batch/batch.h"
#include "data/encode/codebook.h"
#include "data/encode/events.h"
#include "data/encode/side_table.h"

typedef struct decoder {
    record_schema record_schema;
    side_table *side_tables; /* by layout; the first is unused */
    codebook codebook;
    event_log *logs; /* by timeline */
} decoder;

/* The distinct records of one layout that a batch takes bags from. */
typedef struct record_view {
    const uint32_t **records;
    const uint8_t **cursors; /* the next bag of each record */
    int64_t words;           /* their total size */
    int64_t count;
    int32_t *inverse; /* each sample's position among them */
    int32_t *places;  /* for each row of a side table, its position among them + 1, or 0 */
} record_view;

/* Zero is ready for decoder_make_batch. Its memory is reused from batch to batch. */
typedef struct decoded {
    samples samples;
    misses misses;      /* summed over all batches so far */
    bool is_held_out;   /* the caller may set it: histories then have the held-out rows too */
    record_view *views; /* for each layout, and then for each timeline's `histories` */
    history_bags *histories;
    int32_t *lengths;
    char *values;
    float *weights; /* of the values, if the job weighs ids */
    int64_t *ids;   /* one feature's ids, before they are narrowed into `values` */
    int32_t *strides;
    int32_t *inverses;
} decoded;

/* How a table pools the decoder's batches. Where ids have weights, a mean is part of those. */
static inline sb_pooling decoder_pooling(const sb_table *table, bool weighs_ids)
{
    return weighs_ids && table->pooling == SB_POOLING_MEAN ? SB_POOLING_SUM : table->pooling;
}

/* Copies the job's tables, with the schema's feature names, that pooling, and the vocabularies'
 * sizes as rows. */
sb_status decoder_tables(arena *memory, const decoder *d, sb_table **tables);

/* With joins the batch is variable, and holds each row of a side table once. It runs on the calling
 * thread, and uses `reader` only for team_pause. */
sb_status decoder_make_batch(arena *memory, const decoder *d, const record_list *records,
                             team reader, decoded *out);

/* Gives a decoded batch its `strides` and `inverses`, from its views. */
sb_status decoded_make_variable(arena *memory, const record_schema *r, decoded *out);

#endif
