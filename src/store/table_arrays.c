/* An array has a value for each weight, or one for each row. Every strip of a row has that one
 * value, and the first of them writes it. */
#include "store/table_arrays.h"

static const struct {
    const char *ending;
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

static sb_status array_name(arena *memory, const char *prefix, const char *table, array_kind kind,
                            const char **name)
{
    return arena_print(memory, name, "%s%s.%s", prefix, table, ARRAYS[kind].ending);
}

sb_status model_array_name(arena *memory, const char *table, array_kind kind, const char **name)
{
    return array_name(memory, MODEL_TABLES, table, kind, name);
}

sb_status sibling_array_name(arena *memory, const char *name, array_kind kind, const char **sibling)
{
    const char *ending = strrchr(name, '.');
    int stem_length = ending ? (int)(ending - name) : 0;
    return arena_print(memory, sibling, "%.*s.%s", stem_length, name, ARRAYS[kind].ending);
}

sb_status table_array(arena *memory, const char *prefix, const sb_table *table,
                      sb_optimizer_type type, array_kind kind, tensor *t)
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
    *t = (tensor){.type = ARRAYS[kind].type,
                  .dimensions = ARRAYS[kind].dimensions,
                  .rows = table->rows,
                  .columns = columns[kind]};
    return array_name(memory, prefix, table->name, kind, &t->name);
}

sb_status model_table_array(arena *memory, const sb_table *table, array_kind kind, tensor *t)
{
    return table_array(memory, MODEL_TABLES, table, SB_OPTIMIZER_SGD, kind, t);
}

tensor_slice shard_array(const owned_shard *s, array_kind kind, int rank)
{
    const parameters *p = &s->parameters;
    const key_directory *ids = &s->key_directory;
    void *const data[ARRAY_KIND_COUNT] = {
        [ARRAY_WEIGHT] = parameters_weights(p),
        [ARRAY_KEYS] = ids->held.keys,
        [ARRAY_LAST_SEEN] = ids->held.last_seen,
        [ARRAY_MEANS] = p->means,
        [ARRAY_SQUARES] = p->squares,
        [ARRAY_CHANGED] = p->changed,
        [ARRAY_WAITING_KEYS] = ids->waiting.keys,
        [ARRAY_WAITING_SEEN] = ids->waiting.last_seen,
        [ARRAY_WAITING_COUNTS] = ids->counts,
    };
    bool is_for_row = ARRAYS[kind].dimensions == 1 ||
                      (kind == ARRAY_SQUARES && s->optimizer->type == SB_OPTIMIZER_ROWWISE_ADAGRAD);
    bool is_later_replica = owned_is_replica(s) && rank != 0;
    bool is_later_strip = s->shard->columns.begin > 0;
    return (tensor_slice){.type = kind == ARRAY_WEIGHT && p->bf16 ? TENSOR_BF16 : ARRAYS[kind].type,
                          .rows = s->shard->rows,
                          .columns = is_for_row ? (range){0, 1} : s->shard->columns,
                          .data = data[kind],
                          .is_copy = is_later_replica || (is_for_row && is_later_strip)};
}
