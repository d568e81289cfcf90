/* What a job can take over from another run's checkpoint, and what it cannot. */
#ifndef SB_RUN_TRAIN_WARM_START_H
#define SB_RUN_TRAIN_WARM_START_H

#include "nn/model.h"
#include "run/train/stale_tensors.h"
#include "store/checkpoint/checkpoint.h"

typedef struct table_match {
    int64_t saved_table; /* among the checkpoint's tables, or -1 if the table starts afresh */
    int64_t rows;        /* of the saved table */
    bool keeps_state;
} table_match;

/* It lasts as long as the checkpoint. */
typedef struct warm_start {
    const checkpoint *from;
    const sb_job *job;
    dictionary names;       /* of the job's tables */
    dictionary saved_names; /* of the checkpoint's */
    table_match *tables;
    stale_tensors stale;
    bool keeps_dense_state;
    name_list mismatches; /* in words: each thing that starts afresh or is dropped */
} warm_start;

/* All are local. This one reads no data and no weights. */
sb_status warm_start_find(const checkpoint *c, const sb_job *job, const model *declared,
                          warm_start *warm);

/* Refuses the mismatches, if there are any. */
sb_status warm_start_require_all(const warm_start *warm);

/* Gives the first difference in the kept tables' bags, for the caller to warn of. */
sb_status warm_start_check_bags(const warm_start *warm);

/* Whether the checkpoint has a dense tensor of that name, shape and meaning. */
bool warm_start_has(const warm_start *warm, tensor wanted);

/* Makes an open codebook, which starts with the checkpoint's vocabularies, buckets and scaling
 * where they suit this job. */
sb_status warm_start_codebook(arena *memory, const warm_start *warm, codebook *book);

/* Gives the job's tables the starting range of the saved ones, unless they state one. */
void warm_start_keep_init(const warm_start *warm, sb_table *tables);

#endif
