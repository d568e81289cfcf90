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

/* Adds a tensor with as many rows as `t`, unless it has no columns. This rank has `held` of it. */
static sb_status add_dense_state(arena *memory, const dense_tensor *t, const char *kind,
                                 tensor_slice held, slice_list *list)
{
    if (range_size(held.columns) == 0) {
        return SB_OK;
    }
    tensor added = float_matrix(NULL, t->rows, held.columns.end);
    SB_TRY(arena_print(memory, &added.name, "%s:%s", t->name, kind));
    SB_TRY(slices_add_tensor(memory, list, added));
    held.type = added.type;
    return range_size(held.rows) > 0 ? slices_add(memory, list, held) : SB_OK;
}

static tensor_slice state_slice(range rows, int64_t columns, float *data, bool is_copy)
{
    return (tensor_slice){.rows = rows, .columns = {0, columns}, .data = data, .is_copy = is_copy};
}

sb_status weights_add_state(arena *memory, const sb_collection *tables, const model *dense,
                            slice_list *list)
{
    bool has_copies = collection_context(tables)->rank != 0;
    SB_TRY(state_list(memory, tables, MODEL_TABLES, STATE_TRAINING, list));
    for (const dense_tensor *t = dense->graph.tensors.first; t; t = t->next) {
        optimizer_state state = optimizer_state_of(dense->optimizer.type, t->columns);
        bool is_copy = has_copies && !t->is_shared;
        tensor_slice means = state_slice(t->share, state.means, t->of_share.means, is_copy);
        tensor_slice squares = state_slice(t->share, state.squares, t->of_share.squares, is_copy);
        tensor_slice latest =
            state_slice((range){0, t->rows}, t->columns, t->weights.data, has_copies);
        SB_TRY(add_dense_state(memory, t, "means", means, list));
        SB_TRY(add_dense_state(memory, t, "squares", squares, list));
        SB_TRY(t->average ? add_dense_state(memory, t, "latest", latest, list) : SB_OK);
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
