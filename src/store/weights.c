/* Names the weights, and saves them from all ranks at once. */
#include "store/weights.h"

#include "store/recording.h"

static sb_status list_tables(arena *memory, const sb_collection *c, const char *prefix,
                             piece_list *list)
{
    const table_set *tables = &c->request.tables;
    for (const sb_table *t = tables->tables; t < tables->tables + tables->count; t++) {
        const char *name = NULL;
        SB_TRY(arena_print(memory, &name, "%sembedding_bags.%s.weight", prefix, t->name));
        SB_TRY(pieces_add_tensor(memory, list, float_matrix(name, t->rows, t->dim)));
    }
    for (const owned_shard *s = c->owner.shards; s < c->owner.shards + c->owner.shard_count; s++) {
        piece owned = {s->table_index,          s->shard->rows.begin,
                       s->parameters.weights,   s->kind == UPDATE_REPLICA && c->context->rank != 0,
                       s->shard->columns.begin, s->parameters.bf16};
        SB_TRY(pieces_add(memory, list, owned));
    }
    return SB_OK;
}

sb_status weights_list(arena *memory, const sb_collection *tables, const model *dense,
                       piece_list *list)
{
    *list = (piece_list){0};
    SB_TRY(list_tables(memory, tables, dense ? "sparse_arch.embedding_bag_collection." : "", list));
    for (const dense_tensor *t = dense ? dense->tensors.first : NULL; t; t = t->next) {
        piece whole = {list->tensor_count, 0, t->parameters.weights,
                       .is_copy = tables->context->rank != 0};
        SB_TRY(pieces_add(memory, list, whole));
        SB_TRY(pieces_add_tensor(memory, list,
                                 t->dimensions == 1 ? float_vector(t->name, t->rows)
                                                    : float_matrix(t->name, t->rows, t->columns)));
    }
    return SB_OK;
}

sb_status weights_save(sb_context *context, const piece_list *list, const char *path)
{
    SCOPED_ARENA(scratch);
    bool is_first = context->rank == 0;
    const char *draft = NULL;
    piece_list header_only = *list;
    header_only.piece_count = 0;
    SB_TRY_ALL(context, file_draft_path(&scratch, path, &draft));
    sb_status status = sb_context_agree(
        context, is_first ? pieces_write(&header_only, draft, FILE_CREATE) : SB_OK);
    if (!status) {
        status = sb_context_agree(context, pieces_write(list, draft, FILE_UPDATE));
    }
    return sb_context_agree(context, is_first ? file_settle(status, draft, path) : status);
}

sb_status weights_save_in(sb_context *context, const piece_list *list, const char *folder)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY_ALL(context, path_join(&scratch, folder, WEIGHTS_FILE, &path));
    return weights_save(context, list, path);
}
