/* Batches in safetensors files. */
#ifndef SB_BATCH_READ_H
#define SB_BATCH_READ_H

#include "batch/batch.h"
#include "core/safetensors.h"

/* Reads the batch's arrays into the arena. It checks their types and shapes; batch_inspect checks
 * what they hold. */
sb_status batch_read(arena *memory, const tensor_file *from, sb_batch *batch);

#endif
