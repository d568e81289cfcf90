/* The public view of a collection's arrays: making it, and describing what it holds. */
#include "base/handle.h"
#include "embed/state/state_private.h"

const tensor_type VALUE_TYPES[] = {[SB_VALUE_FP32] = TENSOR_F32,
                                   [SB_VALUE_BF16] = TENSOR_BF16,
                                   [SB_VALUE_INT32] = TENSOR_I32,
                                   [SB_VALUE_INT64] = TENSOR_I64};

static int64_t keys_admitted(const sb_collection *c)
{
    int64_t count = 0;
    for (int64_t i = 0; i < c->owner.shard_count; i++) {
        count += c->owner.shards[i].directory.events.admitted;
    }
    return count;
}

/* A caller's collection has no other kinds. */
static const sb_array_role ROLES[ARRAY_KIND_COUNT] = {
    [ARRAY_WEIGHT] = SB_ARRAY_WEIGHT,
    [ARRAY_MEANS] = SB_ARRAY_MEANS,
    [ARRAY_SQUARES] = SB_ARRAY_SQUARES,
    [ARRAY_KEYS] = SB_ARRAY_KEYS,
    [ARRAY_LAST_SEEN] = SB_ARRAY_LAST_SEEN,
    [ARRAY_WAITING_KEYS] = SB_ARRAY_WAITING_KEYS,
    [ARRAY_WAITING_SEEN] = SB_ARRAY_WAITING_LAST_SEEN,
    [ARRAY_WAITING_COUNTS] = SB_ARRAY_WAITING_COUNTS,
};

static sb_status find_key_arrays(sb_state *state)
{
    SB_TRY(RESERVE(&state->memory, state->originals, state->list.slice_count));
    for (int64_t i = 0; i < state->list.slice_count; i++) {
        const tensor_slice *slice = &state->list.slices[i];
        bool is_key_array = ROLES[state->arrays[slice->tensor].kind] >= SB_ARRAY_KEYS;
        state->originals[i] = is_key_array ? slice->data : NULL;
    }
    return SB_OK;
}

static sb_status copy_key_arrays(sb_state *state)
{
    for (int64_t i = 0; i < state->list.slice_count; i++) {
        tensor_slice *slice = &state->list.slices[i];
        if (state->originals[i]) {
            slice->data = NULL;
            SB_TRY(arena_reserve(&state->memory, &slice->data, slice_bytes(slice), 1));
            memcpy(slice->data, state->originals[i], (size_t)slice_bytes(slice));
        }
    }
    return SB_OK;
}

static sb_status view_init(sb_collection *c, bool shares_keys, sb_state *state)
{
    state->collection = c;
    state->step = c->steps;
    state->loads = c->loads;
    state->admitted = keys_admitted(c);
    for (state_part part = STATE_WEIGHTS; part <= STATE_TRAINING; part++) {
        SB_TRY(
            state_list_arrays(&state->memory, c, LONE_TABLES, part, &state->list, &state->arrays));
    }
    SB_TRY(find_key_arrays(state));
    return shares_keys ? SB_OK : copy_key_arrays(state);
}

static sb_status view_create(sb_collection *collection, bool shares_keys, sb_state **state)
{
    SB_TRY(HANDLE_NEW(*state));
    sb_status status = view_init(collection, shares_keys, *state);
    if (status) {
        handle_free(*state);
        *state = NULL;
    }
    return status;
}

sb_status sb_state_create(sb_collection *collection, sb_state **state)
{
    return view_create(collection, false, state);
}

sb_status sb_state_create_shared(sb_collection *collection, sb_state **state)
{
    return view_create(collection, true, state);
}

sb_status state_open(arena *memory, sb_collection *c, sb_state **state)
{
    SB_TRY(sb_state_create(c, state));
    return arena_defer(memory, handle_free, *state);
}

void sb_state_destroy(sb_state *state)
{
    handle_free(state);
}

sb_status view_check_open(const sb_state *state)
{
    const sb_collection *c = state->collection;
    if (state->step != c->steps || state->loads != c->loads) {
        return REFUSE("the collection has stepped or been loaded since the view was made; make a "
                      "new one with sb_state_create");
    }
    return state->admitted == keys_admitted(c)
               ? SB_OK
               : REFUSE("a keyed table has admitted ids since the view copied its keys; make a new "
                        "one with sb_state_create");
}

sb_status view_check_array(const sb_state *state, int64_t array)
{
    return array >= 0 && array < state->list.tensor_count
               ? SB_OK
               : REFUSE("there is no array %" PRId64 ": the state has %" PRId64, array,
                        state->list.tensor_count);
}

uint64_t sb_collection_seed(const sb_collection *collection)
{
    return collection->seed;
}

int64_t sb_state_array_count(const sb_state *state)
{
    return state->list.tensor_count;
}

int64_t sb_state_find_array(const sb_state *state, const char *name)
{
    for (int64_t array = 0; name && array < state->list.tensor_count; array++) {
        if (strcmp(state->list.tensors[array].name, name) == 0) {
            return array;
        }
    }
    return -1;
}

static sb_value_type value_type_of(const sb_state *state, int64_t array)
{
    const state_array *a = &state->arrays[array];
    const sb_collection *c = state->collection;
    tensor_type held =
        array_rectangle(c, a->table, c->plan.placements[a->table].shards, a->kind).type;
    sb_value_type type = SB_VALUE_FP32;
    while (type < SB_VALUE_INT64 && VALUE_TYPES[type] != held) {
        type++;
    }
    return type;
}

sb_status sb_state_array(const sb_state *state, int64_t array, sb_array *description)
{
    SB_TRY(view_check_array(state, array));
    const tensor *t = &state->list.tensors[array];
    const state_array *a = &state->arrays[array];
    sb_array described = {.name = t->name,
                          .table = a->table,
                          .role = ROLES[a->kind],
                          .type = value_type_of(state, array),
                          .dimensions = t->dimensions,
                          .rows = t->rows,
                          .columns = t->columns,
                          .slice_count = range_size(a->slices)};
    return STRUCT_EXPORT(description, &described);
}

sb_status sb_state_slice(const sb_state *state, int64_t array, int64_t index, sb_slice *description)
{
    SB_TRY(view_check_array(state, array));
    range slices = state->arrays[array].slices;
    if (index < 0 || index >= range_size(slices)) {
        return REFUSE("array \"%s\" has no slice %" PRId64 ": this rank has %" PRId64,
                      state->list.tensors[array].name, index, range_size(slices));
    }
    const tensor_slice *slice = &state->list.slices[slices.begin + index];
    sb_slice described = {.array = array,
                          .first_row = slice->rows.begin,
                          .rows = range_size(slice->rows),
                          .first_column = slice->columns.begin,
                          .columns = range_size(slice->columns),
                          .type = value_type_of(state, array),
                          .data = slice->data,
                          .is_copy = slice->is_copy};
    return STRUCT_EXPORT(description, &described);
}
