/* Lists a network's tensors: the collection's arrays, and the dense model's beside them. */
#include "store/weights.h"

#include "embed/state/load.h"
#include "job/optimizer.h"
#include "store/joint_file.h"
#include "store/recording/recording.h"
#include "store/table_arrays.h"

static sb_status list_for(arena *memory, const sb_collection *tables, const model *dense,
                          model_use use, slice_list *list)
{
    *list = (slice_list){0};
    SB_TRY(state_list(memory, tables, dense ? MODEL_TABLES : LONE_TABLES, STATE_WEIGHTS, list));
    for (const dense_tensor *t = dense ? dense->graph.tensors.first : NULL; t; t = t->next) {
        SB_TRY(slices_add_whole(memory, list, dense_tensor_shape(t), tensor_weights(t, use).data,
                                collection_context(tables)->rank != 0));
        list->slices[list->slice_count - 1].is_optional = t->fixed != NULL;
    }
    return SB_OK;
}

sb_status weights_list(arena *memory, const sb_collection *tables, const model *dense,
                       slice_list *list)
{
    return list_for(memory, tables, dense, FOR_SCORES, list);
}

sb_status weights_list_latest(arena *memory, const sb_collection *tables, const model *dense,
                              slice_list *list)
{
    return list_for(memory, tables, dense, FOR_GRADIENTS, list);
}

static sb_status add_dense_state(arena *memory, const dense_tensor *t, const char *kind,
                                 sb_matrix state, bool is_copy, slice_list *list)
{
    tensor added = float_matrix(NULL, state.rows, state.columns);
    SB_TRY(arena_print(memory, &added.name, "%s:%s", t->name, kind));
    return state.columns ? slices_add_whole(memory, list, added, state.data, is_copy) : SB_OK;
}

sb_status weights_add_state(arena *memory, const sb_collection *tables, const model *dense,
                            slice_list *list)
{
    bool is_copy = collection_context(tables)->rank != 0;
    SB_TRY(state_list(memory, tables, MODEL_TABLES, STATE_TRAINING, list));
    for (const dense_tensor *t = dense->graph.tensors.first; t; t = t->next) {
        optimizer_state state = optimizer_state_of(dense->optimizer.type, t->columns);
        sb_matrix means = matrix_of(t->parameters.means, t->rows, state.means);
        sb_matrix squares = matrix_of(t->parameters.squares, t->rows, state.squares);
        SB_TRY(add_dense_state(memory, t, "means", means, is_copy, list));
        SB_TRY(add_dense_state(memory, t, "squares", squares, is_copy, list));
        if (t->average) {
            SB_TRY(add_dense_state(memory, t, "latest", t->parameters.weights, is_copy, list));
        }
    }
    return SB_OK;
}

sb_status weights_load(const sb_collection *tables, const model *dense, const char *path)
{
    SCOPED_ARENA(scratch);
    slice_list list;
    tensor_file from;
    SB_TRY(weights_list(&scratch, tables, dense, &list));
    SB_TRY(tensor_file_open(&scratch, path, &from));
    SB_TRY(slices_read(&list, &from, NULL));
    if (dense) {
        tensors_return_to_averages(&dense->graph.tensors);
    }
    return status_at(state_adopt_keys(tables, true), "%s", path);
}

void weights_skip_start(const model *dense)
{
    for (dense_tensor *t = dense->graph.tensors.first; t; t = t->next) {
        t->start = START_ZERO;
    }
}

sb_status weights_save_in(sb_context *context, const slice_list *list, const char *folder)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY_ALL(context, path_join(&scratch, folder, WEIGHTS_FILE, &path));
    return joint_file_write(context, list, path);
}
