/* Writes the first steps of a training run as a recording, with their results in expected/. */
#ifndef SB_RUN_TRAIN_RECORDER_H
#define SB_RUN_TRAIN_RECORDER_H

#include <shardbag/train.h>

#include "format/tensor_slices.h"
#include "step/network.h"

typedef struct recorder {
    const char *folder;
    int64_t step_count; /* 0 if nothing is recorded */
    const network *network;
    const char *expected; /* the folder */
    span job;
    slice_list weights;
} recorder;

/* Local. Rank 0 creates the folder, and refuses one that holds anything. */
sb_status recorder_init(int rank, const sb_job *job, const sb_train_options *options, recorder *r);

/* Collective, before the first of a run's `step_count` steps. Writes the starting weights. */
sb_status recorder_start(arena *memory, recorder *r, const network *n, const sb_job *job,
                         int64_t step_count);

/* Collective, after each step, counted from 0. The last that it records completes the recording. */
sb_status recorder_add_step(const recorder *r, int64_t step, const samples *s);

#endif
