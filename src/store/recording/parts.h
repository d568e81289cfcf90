/* One rank's share of a recorded step. A part is one file, with some of the step's samples. */
#ifndef SB_STORE_RECORDING_PARTS_H
#define SB_STORE_RECORDING_PARTS_H

#include "base/numbers.h"
#include "batch/batch.h"
#include "format/tensor_slices.h"
#include "job/tables.h"
#include "store/recording/recording.h"

/* Some parts of a step, joined. */
typedef struct recorded_step {
    int64_t step;
    range parts;
    int64_t *part_samples; /* the samples of each of those parts */
    samples samples;
} recorded_step;

/* Fills in the parts that `read` names, as one batch of the tables' features, which is plain if
 * `expands`. Validates each part against the tables, so that an error names its file. */
sb_status parts_read(arena *memory, const recording *r, const table_set *tables, bool expands,
                     recorded_step *read);

/* Writes each part's samples, with their dense inputs and labels. */
sb_status parts_write(const char *folder, const recorded_step *written);

/* A step's output, with a row for each sample, and where to write it or what to compare it with. */
typedef struct delivery {
    sb_matrix output;
    bool is_logits;
    const char *out;      /* a folder to write each part's rows to, or NULL */
    const char *expected; /* a folder to compare them with, or NULL */
    comparison *comparison;
} delivery;

sb_status parts_deliver(const recorded_step *step, const delivery *d);

#endif
