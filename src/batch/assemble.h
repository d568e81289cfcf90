/* Builds a new batch by copying excerpts of other batches. */
#ifndef SB_BATCH_ASSEMBLE_H
#define SB_BATCH_ASSEMBLE_H

#include "batch/batch.h"
#include "batch/excerpt.h"

/* The plan of a new batch. Each of its features is a row of excerpts, whose bags and samples are
 * concatenated. */
typedef struct blueprint {
    const char **names; /* a repeated name has the same excerpts */
    int64_t feature_count;
    excerpt *excerpts; /* [feature_count, excerpts_per_feature] */
    int64_t excerpts_per_feature;
    /* The columns of stride_per_key_per_rank, or 0 for a plain batch. With more than one, each
     * feature's given strides are kept. A variable batch gets inverse indices for each feature that
     * has samples. */
    int64_t stride_columns;
    int64_t sample_count; /* used only with no features, whose excerpts would tell it */
} blueprint;

sb_status blueprint_reserve(arena *memory, blueprint *b, int64_t feature_count,
                            int64_t excerpts_per_feature);

static inline void blueprint_set(const blueprint *b, int64_t feature, int64_t position, excerpt e)
{
    b->names[feature] = e.feature->name;
    b->excerpts[feature * b->excerpts_per_feature + position] = e;
}

/* Copies everything into the arena. Ids stay 32 bits wide if all are, and there are weights if any
 * excerpt has them. A result past the limits of a batch is refused. */
sb_status batch_assemble(arena *memory, const blueprint *b, sb_batch *batch);

/* The same, for a new public handle. */
sb_status batch_assemble_handle(const blueprint *b, sb_batch **batch);

#endif
