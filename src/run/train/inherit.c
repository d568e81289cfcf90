/* Reads the tables and dense tensors that a warm start keeps from its checkpoint. */
#include "run/train/inherit.h"

#include "embed/state/load.h"
#include "store/table_arrays.h"

/* A checkpoint's arrays of one table. */
typedef struct stored_table {
    const shard_set *shards;
    const tensor *arrays[ARRAY_KIND_COUNT];
} stored_table;

static sb_status read_stored(const void *subject, array_kind kind, tensor_slice wanted)
{
    const stored_table *stored = subject;
    return shard_set_read(stored->shards, stored->arrays[kind], wanted);
}

/* The checkpoint may lack the waiting ids, since its table may not have counted any. */
static sb_status find_arrays(const sb_table *table, sb_optimizer_type type, stored_table *stored,
                             old_table *old)
{
    SCOPED_ARENA(scratch);
    for (array_kind kind = 0; kind < ARRAY_KIND_COUNT; kind++) {
        tensor wanted;
        SB_TRY(table_array(&scratch, MODEL_TABLES, table, type, kind, &wanted));
        const tensor *found = wanted.columns ? shard_set_find(stored->shards, wanted.name) : NULL;
        bool is_needed = wanted.columns > 0 && kind < ARRAY_WAITING_KEYS;
        if ((is_needed && !found) || (found && found->type != wanted.type)) {
            return shard_set_lacks(stored->shards, wanted.name);
        }
        stored->arrays[kind] = found;
        old->has_array[kind] = found != NULL;
    }
    return SB_OK;
}

sb_status inherit_tables(const warm_start *warm, const sb_collection *tables)
{
    const plan_request *request = collection_plan(tables)->request;
    for (int64_t t = 0; t < request->tables.count; t++) {
        const sb_table *table = &request->tables.tables[t];
        table_match match = warm->tables[t];
        stored_table stored = {.shards = &warm->from->shards};
        old_table old = {match.rows, .read = read_stored, .subject = &stored};
        if (match.saved_table >= 0) {
            sb_optimizer_type type = match.keeps_state
                                         ? table_optimizer_type(table, &request->optimizer)
                                         : SB_OPTIMIZER_SGD;
            old.dtype = warm->from->job->tables.items[match.saved_table].table.dtype;
            SB_TRY(find_arrays(table, type, &stored, &old));
        }
        SB_TRY(state_inherit_table(tables, t, &old));
    }
    return as_damage(state_adopt_keys(tables, false));
}

/* A tensor's optimizer state is kept only with its weights, even where its own shape would fit. */
sb_status inherit_model(const warm_start *warm, const slice_list *list, int64_t weight_count)
{
    SCOPED_ARENA(scratch);
    dictionary kept = {0};
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        const tensor *t = &list->tensors[slice->tensor];
        span of_weights = {t->name, (int64_t)strcspn(t->name, ":")};
        bool is_kept = slice->tensor < weight_count
                           ? warm_start_has(warm, *t)
                           : warm->keeps_dense_state && dictionary_find(&kept, of_weights) >= 0;
        if (is_kept && !is_table_array(t->name)) {
            SB_TRY(dictionary_add(&scratch, &kept, of_weights, &(int64_t){0}));
            SB_TRY(shard_set_read(&warm->from->shards, t, *slice));
        } else if (warm_start_clears(warm, *t)) {
            memset(slice->data, 0, (size_t)slice_bytes(slice));
        }
    }
    return SB_OK;
}
