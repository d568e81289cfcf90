/* Makes a batch out of excerpts. */
#ifndef SB_BATCH_ASSEMBLE_H
#define SB_BATCH_ASSEMBLE_H

#include "batch/batch.h"
#include "batch/excerpt.h"

/* Each key of the new batch is a row of excerpts, whose bags and samples follow one another. */
typedef struct blueprint {
    const char **keys; /* a name that comes again has the same excerpts */
    int64_t key_count;
    excerpt *excerpts; /* [key_count, excerpts_per_key] */
    int64_t excerpts_per_key;
    /* 0 for a plain batch. A variable one has inverse indices for each key that has samples. With
     * more than one column, each key's own strides are kept. */
    int64_t stride_columns;
    int64_t sample_count; /* used only if there are no keys, whose excerpts would tell it */
} blueprint;

sb_status blueprint_reserve(arena *memory, blueprint *b, int64_t key_count,
                            int64_t excerpts_per_key);

static inline void blueprint_set(const blueprint *b, int64_t key, int64_t position, excerpt e)
{
    b->keys[key] = e.key->name;
    b->excerpts[key * b->excerpts_per_key + position] = e;
}

/* Copies everything into the arena. Ids stay 32 bits wide if all are, and there are weights if any
 * excerpt has them. A result past the limits of a batch is refused. */
sb_status batch_assemble(arena *memory, const blueprint *b, sb_batch *batch);

/* The same, for a new public handle. */
sb_status batch_assemble_handle(const blueprint *b, sb_batch **batch);

#endif
