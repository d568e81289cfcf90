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

/* One kind of optimizer state. It has a value for each weight, or one for each row, or none. */
typedef struct state_kind {
    const char *name;
    bool is_means;
} state_kind;

static int64_t state_columns(state_kind kind, sb_optimizer_type type, int64_t columns)
{
    optimizer_state state = optimizer_state_of(type, columns);
    return kind.is_means ? state.means : state.squares;
}

/* Every strip of a row has the row's one value, and the first of them writes it. */
static piece state_piece(state_kind kind, sb_optimizer_type type, piece weights,
                         const parameters *p)
{
    bool is_for_row = type == SB_OPTIMIZER_ROWWISE_ADAGRAD;
    sb_matrix values = matrix_of(kind.is_means ? p->means : p->squares, weights.rows.rows,
                                 state_columns(kind, type, weights.rows.columns));
    return (piece){weights.tensor, weights.first_row, values,
                   weights.is_copy || (is_for_row && weights.first_column > 0),
                   .first_column = is_for_row ? 0 : weights.first_column};
}

/* `held` has the parameters behind each of some pieces, which are those of some tensors. */
static sb_status add_state(arena *memory, piece_list *list, range tensors, range pieces,
                           const parameters *held, sb_optimizer_type type)
{
    static const state_kind kinds[] = {{"means", true}, {"squares", false}};
    for (const state_kind *kind = kinds; kind < kinds + COUNT_OF(kinds); kind++) {
        int64_t shift = list->tensor_count - tensors.begin;
        if (state_columns(*kind, type, 1) == 0) {
            continue;
        }
        for (int64_t i = tensors.begin; i < tensors.end; i++) {
            tensor state = float_matrix(NULL, list->tensors[i].rows,
                                        state_columns(*kind, type, list->tensors[i].columns));
            SB_TRY(arena_print(memory, &state.name, "%s:%s", list->tensors[i].name, kind->name));
            SB_TRY(pieces_add_tensor(memory, list, state));
        }
        for (int64_t i = pieces.begin; i < pieces.end; i++) {
            piece state = state_piece(*kind, type, list->pieces[i], &held[i]);
            state.tensor += shift;
            SB_TRY(pieces_add(memory, list, state));
        }
    }
    return SB_OK;
}

sb_status weights_list_with_state(arena *memory, const sb_collection *tables, const model *dense,
                                  piece_list *list, int64_t *weight_count)
{
    SCOPED_ARENA(scratch);
    parameters *held = NULL;
    SB_TRY(weights_list(memory, tables, dense, list));
    SB_TRY(RESERVE(&scratch, held, list->piece_count));
    *weight_count = list->tensor_count;
    int64_t count = 0;
    for (; count < tables->owner.shard_count; count++) {
        held[count] = tables->owner.shards[count].parameters;
    }
    for (const dense_tensor *t = dense->tensors.first; t; t = t->next) {
        held[count++] = t->parameters;
    }
    int64_t table_count = tables->request.tables.count;
    int64_t shard_count = tables->owner.shard_count;
    SB_TRY(add_state(memory, list, (range){0, table_count}, (range){0, shard_count}, held,
                     tables->request.optimizer.type));
    return add_state(memory, list, (range){table_count, *weight_count}, (range){shard_count, count},
                     held, dense->optimizer.type);
}

/* With no writer, it starts the file. */
static sb_status write_share(const piece_list *list, const char *path, weights_writer *writer,
                             const void *subject)
{
    SCOPED_ARENA(scratch);
    file *to = NULL;
    SB_TRY(pieces_open(&scratch, list, path, writer ? FILE_UPDATE : FILE_CREATE, &to));
    SB_TRY(writer ? writer(list, to, subject) : SB_OK);
    return file_sync(to);
}

sb_status weights_save_by(sb_context *context, const piece_list *list, const char *path,
                          weights_writer *writer, const void *subject)
{
    SCOPED_ARENA(scratch);
    bool is_first = context->rank == 0;
    const char *draft = NULL;
    SB_TRY_ALL(context, file_draft_path(&scratch, path, &draft));
    sb_status status =
        sb_context_agree(context, is_first ? write_share(list, draft, NULL, NULL) : SB_OK);
    if (!status) {
        status = sb_context_agree(context, write_share(list, draft, writer, subject));
    }
    return sb_context_agree(context, is_first ? file_settle(status, draft, path) : status);
}

static sb_status write_pieces(const piece_list *list, const file *to, const void *subject)
{
    (void)subject;
    return pieces_write_into(list, to);
}

sb_status weights_save(sb_context *context, const piece_list *list, const char *path)
{
    return weights_save_by(context, list, path, write_pieces, NULL);
}

sb_status weights_save_in(sb_context *context, const piece_list *list, const char *folder)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY_ALL(context, path_join(&scratch, folder, WEIGHTS_FILE, &path));
    return weights_save(context, list, path);
}
