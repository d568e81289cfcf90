/* A run's weights as one safetensors file, with the names and shapes of TorchRec's state_dict. */
#ifndef SB_STORE_WEIGHTS_H
#define SB_STORE_WEIGHTS_H

#include "embed/collection.h"
#include "format/tensor_slices.h"
#include "nn/model.h"

/* Local. Both list the weights of the tables, and of the model unless it is NULL. Where the model
 * keeps an average, the first has that, and the second the weights of the latest step. */
sb_status weights_list(arena *memory, const sb_collection *tables, const model *dense,
                       slice_list *list);
sb_status weights_list_latest(arena *memory, const sb_collection *tables, const model *dense,
                              slice_list *list);

/* Local. Adds to that list all that only training needs, for tables under a model. A tensor's
 * optimizer state is NAME:means and NAME:squares, and NAME:latest is what NAME is the average of.
 */
sb_status weights_add_state(arena *memory, const sb_collection *tables, const model *dense,
                            slice_list *list);

/* Local. Reads a weights file into tables that have had no step, and the model unless it is NULL.
 */
sb_status weights_load(const sb_collection *tables, const model *dense, const char *path);

/* Local. For a model whose weights will all be loaded: skips drawing the starting ones. */
void weights_skip_start(const model *dense);

/* Collective. Writes the weights file of a recording's folder. */
sb_status weights_save_in(sb_context *context, const slice_list *list, const char *folder);

static inline tensor dense_tensor_shape(const dense_tensor *t)
{
    return (tensor){t->name, TENSOR_F32, t->dimensions, t->rows, .columns = t->columns};
}

#endif
