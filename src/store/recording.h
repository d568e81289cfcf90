/* Recordings: folders of a job and step-SSSS.part-PPPP.safetensors files. */
#ifndef SB_STORE_RECORDING_H
#define SB_STORE_RECORDING_H

#include "batch/batch.h"
#include "core/numbers.h"
#include "job/tables.h"

typedef struct recording {
    const char *folder;
    int64_t step_count;
    int64_t part_count;
    bool for_model; /* parts give `dense` and `labels`, not `grad` */
    int64_t dense_inputs;
} recording;

/* Some parts of a step, joined. */
typedef struct recorded_step {
    samples samples;
    range parts;
    int64_t *part_samples; /* the samples of each of those parts */
} recorded_step;

/* Counts the steps and parts, and refuses a recording with a file missing. */
sb_status recording_open(const char *folder, bool for_model, recording *r);

/* Whether a folder holds batches, and not just outputs of the same names. */
bool recording_is_in(const char *folder);

sb_status recording_part_path(arena *memory, const char *folder, int64_t step, int64_t part,
                              const char **path);

/* Validates each part against the tables, so that an error names its file. */
sb_status recording_read_step(arena *memory, const recording *r, const table_set *tables,
                              int64_t step, range parts, recorded_step *read);

#endif
