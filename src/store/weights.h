/* A run's weights as one safetensors file, with the names and shapes of TorchRec's state_dict. */
#ifndef SB_STORE_WEIGHTS_H
#define SB_STORE_WEIGHTS_H

#include "dense/model.h"
#include "embed/collection.h"
#include "store/pieces.h"

/* Metadata of an export. A saved collection has only the first. */
#define JOB_METADATA "job"
#define STEP_METADATA "step"

/* Local. Lists the weights of the tables, and of the model unless it is NULL. */
sb_status weights_list(arena *memory, const sb_collection *tables, const model *dense,
                       piece_list *list);

/* Local. With a model: the same, followed by each one's optimizer state as NAME:means and
 * NAME:squares. */
sb_status weights_list_with_state(arena *memory, const sb_collection *tables, const model *dense,
                                  piece_list *list, int64_t *weight_count);

/* Writes this rank's share of a list's tensors, which have their offsets. */
typedef sb_status weights_writer(const piece_list *list, const file *to, const void *subject);

/* Collective. All ranks write into one file, which takes its name only once it is whole. */
sb_status weights_save_by(sb_context *context, const piece_list *list, const char *path,
                          weights_writer *writer, const void *subject);

/* The same, from the list's pieces. */
sb_status weights_save(sb_context *context, const piece_list *list, const char *path);

/* The same, for the weights file of a recording's folder. */
sb_status weights_save_in(sb_context *context, const piece_list *list, const char *folder);

#endif
