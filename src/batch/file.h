/* Batch files: a batch's arrays, and what a step needs for each sample, in safetensors. */
#ifndef SB_BATCH_FILE_H
#define SB_BATCH_FILE_H

#include "batch/view.h"
#include "format/safetensors.h"

enum { MAX_BATCH_EXTRAS = 4 }; /* grad, dense, labels and sample_weights */

/* What a batch file holds besides its batch. Zero is empty. */
typedef struct batch_extras {
    tensor tensors[MAX_BATCH_EXTRAS];
    const float *data[MAX_BATCH_EXTRAS];
    int64_t count;
    json_t *metadata; /* an object of strings, or NULL */
} batch_extras;

static inline void batch_extras_add(batch_extras *extras, tensor t, const float *data)
{
    extras->tensors[extras->count] = t;
    extras->data[extras->count++] = data;
}

/* Reads a batch into the arena and inspects it. Refuses a tensor that no batch file has. Every
 * error names the file. */
sb_status batch_read(arena *memory, const tensor_file *from, sb_batch *batch, arena *view_memory,
                     batch_view *view);

/* Refuses tensors that do not have a row for each of `sample_count` samples. */
sb_status batch_read_extras(arena *memory, const char *path, int64_t sample_count,
                            batch_extras *extras);

/* Writes a batch that has passed batch_inspect, through a draft. */
sb_status batch_write(const sb_batch *batch, const batch_extras *extras, const char *path);

#endif
