/* The features of one lookup: which were chosen, the bags that each sends, and where its vectors
 * go.
 *
 * A table feature's bags are derived from the batch's in up to three stages, so that the rest of
 * the lookup handles one kind of feature only:
 *   1. Deduplication replaces a plain feature by its distinct bags and an inverse index.
 *   2. For an unpooled feature, each id becomes a bag of its own.
 *   3. A table's padding id is taken out of the bags. */
#ifndef SB_EMBED_ROUTE_FEATURES_H
#define SB_EMBED_ROUTE_FEATURES_H

#include <shardbag/lookup.h>

#include "batch/dedup.h"
#include "comm/agreement.h"
#include "kernel/activation.h"

/* One table feature in one lookup. The arrays are kept from batch to batch. */
typedef struct lookup_feature {
    const table_feature *of;
    const sent_feature *source; /* after stage 1 */

    /* After stage 3; none if the feature was not chosen. `inverse` gives the bag of each output
     * row, so it is NULL in an unexpanded lookup. */
    feature_view bags;
    uint32_t *uses; /* the samples that have each bag, if the table counts its ids; or NULL */

    /* The output: columns of the caller's matrix, or else rows that the lookup owns. */
    int64_t row_count;
    int64_t column; /* the first, or -1 */
    activation own_rows;
    int64_t *row_offsets; /* if unpooled: where the rows of each sample, or distinct bag, start */

    struct {
        uint32_t *offsets;
        uint32_t *inverse;
        uint8_t *used;
    } split; /* behind `bags` after stage 2 */
    struct {
        uint32_t *offsets;
        int64_t *ids;
        float *weights;
        uint32_t *origins; /* each id's position before the stage; NULL without padding */
    } unpadded;            /* behind `bags` after stage 3 */
} lookup_feature;

/* Behind all the features' own_rows. */
typedef struct row_buffers {
    float *values;
    float *gradients;
} row_buffers;

typedef struct lookup_features {
    const table_set *tables;
    sb_dedup usual_dedup;
    dictionary names; /* the tables' feature_names */

    sb_lookup_options options; /* without the caller's list of features */
    batch_view batch;
    int64_t value_count; /* of the batch */
    deduplicator dedup;
    lookup_feature *items; /* one for each table feature */
    int64_t width;         /* the columns of the caller's matrix */
    row_buffers rows;
} lookup_features;

sb_status features_init(arena *memory, const table_set *tables, sb_dedup dedup, team threads,
                        lookup_features *all);

/* Validates the batch's layout and the options, and notes which features they choose. */
sb_status features_choose(arena *memory, lookup_features *all, const sb_batch *batch,
                          const sb_lookup_options *options);

/* The choice and the options, which all ranks must share. */
shared_arguments features_as_arguments(const lookup_features *all);

/* Runs the three stages on the chosen features, and lays out their outputs. */
sb_status features_derive(arena *memory, lookup_features *all);

/* Makes room for the rows that the lookup owns, and if asked, for their gradients. */
sb_status features_reserve_rows(arena *memory, lookup_features *all, bool with_gradients);

/* The public calls promise that those gradients start as zeros. */
void features_clear_gradients(const lookup_features *all);

static inline bool feature_is_chosen(const lookup_feature *f)
{
    return !f->source->is_left_out;
}

/* The feature's part of the lookup's output, given the caller's matrix. */
static inline sb_matrix feature_output(const lookup_feature *f, sb_matrix pooled)
{
    return f->column < 0 ? f->own_rows.value : matrix_columns(pooled, f->column, f->of->table->dim);
}

/* The same for the output's gradient. */
static inline sb_matrix feature_gradient(const lookup_feature *f, sb_matrix gradient)
{
    return f->column < 0 ? f->own_rows.gradient : feature_output(f, gradient);
}

/* For a chosen feature whose rows the lookup owns. */
sb_feature_vectors feature_vectors(const lookup_features *all, const lookup_feature *f);

/* Where the feature's ids start among the batch's values. */
int64_t feature_first_value(const lookup_features *all, const lookup_feature *f);

#endif
