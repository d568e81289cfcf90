/* Recordings: folders of a job and step-SSSS.part-PPPP.safetensors files. */
#ifndef SB_STORE_RECORDING_RECORDING_H
#define SB_STORE_RECORDING_RECORDING_H

#include "format/safetensors.h"
#include "job/job.h"

#define JOB_FILE "job.yaml"
#define WEIGHTS_FILE "weights.safetensors"
#define EXPECTED_FOLDER "expected"

/* Metadata whose value is "true" in parts that were recorded under a dense model. */
#define MODEL_METADATA "model"

typedef struct recording {
    const char *folder;
    int64_t step_count;
    int64_t part_count;
    bool for_model; /* parts give `dense` and `labels`, not `grad` */
    int64_t dense_inputs;
    const data_config
        *data;           /* for the caller to set, from the recording's job: it has the labels */
    const char *weights; /* the path of the starting weights, or NULL if it has none */
    uint64_t digest;     /* of the last bytes of that file and of the first part */
} recording;

/* Counts the steps and parts, and refuses a recording with a file missing. It is for a model if the
 * caller or its first part says so. */
sb_status recording_open(arena *memory, const char *folder, bool for_model, recording *r);

/* Whether a folder holds batches, and not just outputs of the same names. */
sb_status recording_is_in(const char *folder, bool *is_there);

sb_status recording_part_path(arena *memory, const char *folder, int64_t step, int64_t part,
                              const char **path);

sb_status recording_open_part(arena *memory, const char *folder, int64_t step, int64_t part,
                              tensor_file *opened);

#endif
