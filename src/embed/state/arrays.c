/* Lists a collection's arrays, and the slices that this rank's shards hold of them.
 *
 * An array has a value for each weight, or one for each row. Every strip of a table holds the
 * latter kind, and all but the first count as copies. So do the replicas on all ranks but 0. */
#include "embed/state/state_private.h"

static const struct {
    const char *suffix;
    tensor_type type;
    int dimensions;
} ARRAYS[ARRAY_KIND_COUNT] = {
    [ARRAY_WEIGHT] = {"weight", TENSOR_F32, 2},
    [ARRAY_KEYS] = {"keys", TENSOR_I64, 1},
    [ARRAY_LAST_SEEN] = {"last_seen", TENSOR_I32, 1},
    [ARRAY_SCALES] = {"scales", TENSOR_F32, 1},
    [ARRAY_ROWS] = {"rows", TENSOR_I64, 1},
    [ARRAY_MEANS] = {"weight:means", TENSOR_F32, 2},
    [ARRAY_SQUARES] = {"weight:squares", TENSOR_F32, 2},
    [ARRAY_CHANGED] = {"weight:changed", TENSOR_I32, 1},
    [ARRAY_WAITING_KEYS] = {"keys:waiting", TENSOR_I64, 1},
    [ARRAY_WAITING_SEEN] = {"last_seen:waiting", TENSOR_I32, 1},
    [ARRAY_WAITING_COUNTS] = {"counts:waiting", TENSOR_I32, 1},
};

const char *array_suffix(array_kind kind)
{
    return ARRAYS[kind].suffix;
}

static int64_t array_columns(const sb_table *table, sb_optimizer_type type, array_kind kind)
{
    optimizer_state state = optimizer_state_of(type, table->dim);
    const int64_t columns[ARRAY_KIND_COUNT] = {
        [ARRAY_WEIGHT] = table->dim,
        [ARRAY_KEYS] = table->keyed,
        [ARRAY_LAST_SEEN] = table->keyed,
        [ARRAY_MEANS] = state.means,
        [ARRAY_SQUARES] = state.squares,
        [ARRAY_CHANGED] = 1,
        [ARRAY_WAITING_KEYS] = table_counts_ids(table),
        [ARRAY_WAITING_SEEN] = table_counts_ids(table),
        [ARRAY_WAITING_COUNTS] = table_counts_ids(table),
    };
    return columns[kind];
}

sb_status table_array(arena *memory, const char *prefix, const sb_table *table,
                      sb_optimizer_type type, array_kind kind, tensor *t)
{
    *t = (tensor){.type = ARRAYS[kind].type,
                  .dimensions = ARRAYS[kind].dimensions,
                  .rows = table->rows,
                  .columns = array_columns(table, type, kind)};
    return arena_print(memory, &t->name, "%s%s.%s", prefix, table->name, ARRAYS[kind].suffix);
}

tensor_slice array_rectangle(const sb_collection *c, int64_t table, const shard *s, array_kind kind)
{
    const sb_table *t = &c->request.tables.tables[table];
    bool is_per_row = array_columns(t, table_optimizer_type(t, &c->request.optimizer), kind) == 1;
    bool is_bf16 = kind == ARRAY_WEIGHT && t->dtype == SB_BF16;
    return (tensor_slice){.type = is_bf16 ? TENSOR_BF16 : ARRAYS[kind].type,
                          .rows = s->rows,
                          .columns = is_per_row ? (range){0, 1} : s->columns,
                          .is_copy = is_per_row && s->columns.begin > 0};
}

tensor_slice shard_array(const sb_collection *c, const owned_shard *s, array_kind kind)
{
    const parameters *p = &s->parameters;
    const key_directory *keys = &s->directory;
    void *const data[ARRAY_KIND_COUNT] = {
        [ARRAY_WEIGHT] = parameters_weights(p),
        [ARRAY_KEYS] = keys->held.keys,
        [ARRAY_LAST_SEEN] = keys->held.last_seen,
        [ARRAY_MEANS] = p->means,
        [ARRAY_SQUARES] = p->squares,
        [ARRAY_CHANGED] = p->changed,
        [ARRAY_WAITING_KEYS] = keys->waiting.keys,
        [ARRAY_WAITING_SEEN] = keys->waiting.last_seen,
        [ARRAY_WAITING_COUNTS] = keys->counts,
    };
    tensor_slice slice = array_rectangle(c, s->table_index, s->shard, kind);
    slice.data = data[kind];
    slice.is_copy |= owned_is_replica(s) && c->context->rank != 0;
    return slice;
}

static sb_status list_array(arena *memory, local_table own, const char *prefix, array_kind kind,
                            slice_list *list, state_array **arrays)
{
    const sb_collection *c = own.collection;
    const sb_table *table = &c->request.tables.tables[own.table];
    sb_optimizer_type type = table_optimizer_type(table, &c->request.optimizer);
    tensor array;
    SB_TRY(table_array(memory, prefix, table, type, kind, &array));
    if (array.columns == 0 || (kind == ARRAY_CHANGED && !c->request.notes_changes)) {
        return SB_OK;
    }
    SB_TRY(slices_add_tensor(memory, list, array));
    SB_TRY(RESERVE(memory, *arrays, list->tensor_count));
    range slices = {list->slice_count, list->slice_count + range_size(own.shards)};
    (*arrays)[list->tensor_count - 1] = (state_array){own.table, kind, slices};
    for (int64_t i = own.shards.begin; i < own.shards.end; i++) {
        SB_TRY(slices_add(memory, list, shard_array(c, &c->owner.shards[i], kind)));
    }
    return SB_OK;
}

sb_status state_list_arrays(arena *memory, const sb_collection *c, const char *prefix,
                            state_part part, slice_list *list, state_array **arrays)
{
    array_kind first = part == STATE_WEIGHTS ? ARRAY_WEIGHT : ARRAY_MEANS;
    array_kind end = part == STATE_WEIGHTS ? ARRAY_MEANS : ARRAY_KIND_COUNT;
    for (int64_t table = 0; table < c->request.tables.count; table++) {
        local_table own = local_table_of(c, table);
        for (array_kind kind = first; kind < end; kind++) {
            SB_TRY(list_array(memory, own, prefix, kind, list, arrays));
        }
    }
    return SB_OK;
}

sb_status state_list(arena *memory, const sb_collection *c, const char *prefix, state_part part,
                     slice_list *list)
{
    return state_list_arrays(memory, c, prefix, part, list, &(state_array *){NULL});
}
