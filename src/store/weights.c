/* Lists a network's tensors, and this rank's pieces of them. */
#include "store/weights.h"

#include "embed/keyed/translate.h"
#include "store/joint_file.h"
#include "store/recording/recording.h"
#include "store/table_arrays.h"

/* The shards of one table, which lie side by side. */
typedef struct table_shards {
    const sb_table *table;
    const owned_shard *first;
    const owned_shard *end;
} table_shards;

static sb_status list_array(arena *memory, const sb_collection *c, const char *prefix,
                            table_shards of, array_kind kind, slice_list *list)
{
    tensor array;
    SB_TRY(table_array(memory, prefix, of.table,
                       table_optimizer_type(of.table, &c->request.optimizer), kind, &array));
    if (array.columns == 0 || (kind == ARRAY_CHANGED && !c->request.notes_changes)) {
        return SB_OK;
    }
    SB_TRY(slices_add_tensor(memory, list, array));
    for (const owned_shard *s = of.first; s < of.end; s++) {
        SB_TRY(slices_add(memory, list, shard_array(s, kind, c->context->rank)));
    }
    return SB_OK;
}

static sb_status list_tables(arena *memory, const sb_collection *c, const model *dense, range kinds,
                             slice_list *list)
{
    const char *prefix = dense ? MODEL_TABLES : LONE_TABLES;
    const table_set *tables = &c->request.tables;
    const owned_shard *end = c->owner.shards;
    for (const sb_table *t = tables->tables; t < tables->tables + tables->count; t++) {
        const owned_shard *first = end;
        while (end < c->owner.shards + c->owner.shard_count && end->table == t) {
            end++;
        }
        for (array_kind kind = (array_kind)kinds.begin; kind < kinds.end; kind++) {
            SB_TRY(list_array(memory, c, prefix, (table_shards){t, first, end}, kind, list));
        }
    }
    return SB_OK;
}

static const dense_tensor *first_tensor(const model *dense)
{
    return dense ? dense->tensors.first : NULL;
}

sb_status weights_list(arena *memory, const sb_collection *tables, const model *dense,
                       slice_list *list)
{
    *list = (slice_list){0};
    SB_TRY(list_tables(memory, tables, dense, (range){ARRAY_WEIGHT, ARRAY_SCALES}, list));
    for (const dense_tensor *t = first_tensor(dense); t; t = t->next) {
        SB_TRY(slices_add_whole(memory, list, dense_tensor_shape(t), t->parameters.weights.data,
                                tables->context->rank != 0));
    }
    return SB_OK;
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
    bool is_copy = tables->context->rank != 0;
    SB_TRY(list_tables(memory, tables, dense, (range){ARRAY_MEANS, ARRAY_KIND_COUNT}, list));
    for (const dense_tensor *t = first_tensor(dense); t; t = t->next) {
        optimizer_state state = optimizer_state_of(dense->optimizer.type, t->columns);
        sb_matrix means = matrix_of(t->parameters.means, t->rows, state.means);
        sb_matrix squares = matrix_of(t->parameters.squares, t->rows, state.squares);
        SB_TRY(add_dense_state(memory, t, "means", means, is_copy, list));
        SB_TRY(add_dense_state(memory, t, "squares", squares, is_copy, list));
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
    return status_at(keyed_adopt(&tables->owner, true), "%s", path);
}

void weights_skip_start(const model *dense)
{
    for (dense_tensor *t = dense->tensors.first; t; t = t->next) {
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
