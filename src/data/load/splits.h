/* A job's rows to train, to evaluate and to test on. */
#ifndef SB_DATA_LOAD_SPLITS_H
#define SB_DATA_LOAD_SPLITS_H

#include "data/load/value_holdout.h"

typedef struct splits_request {
    sb_context *context;
    const record_schema *record_schema;
    entry_list files[SPLIT_COUNT]; /* one after another in one array */
    uint64_t joined_digest;
    const predecessor *before; /* or NULL */
} splits_request;

/* It must not move, since its datasets point at `held`. */
typedef struct splits {
    dataset train;
    dataset eval;
    dataset test;
    holdout held; /* of the training files; it has no blocks unless the job has an eval_fraction */
    value_cuts cuts;
    lineage lineage;
    uint64_t digest; /* of the training rows, and of what is joined to them */
} splits;

/* Collective. Each split is a fraction of the training files, or has files of its own, or is
 * empty. */
sb_status splits_make(arena *memory, const splits_request *request, data_warnings *found,
                      splits *s);

#endif
