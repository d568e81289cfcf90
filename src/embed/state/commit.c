/* Completes a load: checks the keys that were written, and gives them to the collection with its
 * step and seed. */
#include <assert.h>

#include "base/handle.h"
#include "embed/keyed/key_directory.h"
#include "embed/state/load.h"
#include "embed/state/state_private.h"

/* Gradients of the old weights must not reach the new. A forward of the short way has no handle to
 * discard it by, so it is discarded here. */
sb_status state_enter_load(sb_collection *c, const char *function, sb_status local)
{
    bool has_gradients = c->kept.count > 0 || collection_awaits_backward(c, c->latest);
    if (!local && has_gradients) {
        local =
            REFUSE("the state cannot change in mid-step; first discard the lookups that await a "
                   "backward, and take the step or call sb_collection_discard_gradients");
    }
    SB_TRY(collection_enter(c, function, local));
    return lookup_discard(c->latest);
}

void state_set_step(sb_collection *c, int64_t step)
{
    c->steps = step;
}

sb_status state_adopt_keys(const sb_collection *c, bool starts_anew)
{
    for (int64_t i = 0; i < c->owner.shard_count; i++) {
        owned_shard *s = &c->owner.shards[i];
        if (s->table->keyed) {
            SB_TRY(status_at(directory_adopt(&s->directory, starts_anew), "table \"%s\"",
                             s->table->name));
        }
    }
    return SB_OK;
}

/* Builds a throwaway hash index of the keys, which fails on any that a table could not hold. */
static sb_status check_key_map(const tensor *t, const tensor_slice *keys, const tensor_slice *seen,
                               int64_t last_step)
{
    SCOPED_ARENA(scratch);
    key_map map = {t->rows, .rows = keys->rows};
    SB_TRY(key_map_init(&scratch, &map));
    memcpy(map.keys, keys->data, (size_t)slice_bytes(keys));
    memcpy(map.last_seen, seen->data, (size_t)slice_bytes(seen));
    SB_TRY(key_map_rebuild(&map));
    for (int64_t place = 0; place < range_size(map.rows); place++) {
        if (map.last_seen[place] > last_step) {
            return REFUSE("key %" PRId64 " was seen in step %" PRIu32
                          ", though the coming step is %" PRId64,
                          (int64_t)map.keys[place], map.last_seen[place], last_step);
        }
    }
    return SB_OK;
}

/* An array of keys is followed by that of their steps, with as many slices. */
static sb_status view_check_keys(const sb_state *state, int64_t last_step)
{
    const slice_list *list = &state->list;
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *keys = &list->slices[i];
        const state_array *a = &state->arrays[keys->tensor];
        const tensor *t = &list->tensors[keys->tensor];
        if (a->kind == ARRAY_KEYS || a->kind == ARRAY_WAITING_KEYS) {
            const tensor_slice *seen = keys + range_size(a->slices);
            assert(state->arrays[seen->tensor].kind == a->kind + 1);
            SB_TRY(status_at(check_key_map(t, keys, seen, last_step), "array \"%s\"", t->name));
        }
    }
    return SB_OK;
}

/* Collective. The strips of a keyed table must agree on its keys. The hash of each first strip is
 * added once for each other strip, and theirs are subtracted, so equal copies sum to zero. */
static sb_status check_copies(const sb_state *state)
{
    const sb_collection *c = state->collection;
    uint64_t sum = 0;
    for (int64_t i = 0; i < state->list.slice_count; i++) {
        const tensor_slice *slice = &state->list.slices[i];
        int64_t copies = c->plan.placements[state->arrays[slice->tensor].table].strip_count - 1;
        if (state->originals[i] && copies > 0) {
            uint64_t hash = hash_span((span){slice->data, slice_bytes(slice)});
            hash = random_bits(random_bits(hash, (uint64_t)slice->tensor),
                               (uint64_t)slice->rows.begin);
            sum += slice->is_copy ? -hash : hash * (uint64_t)copies;
        }
    }
    SB_TRY(comm_sum_hashes(c->context, &sum));
    return sum == 0 ? SB_OK
                    : REFUSE("the copies of a key array differ; write the same to every slice of "
                             "its rows, or use sb_state_write");
}

static sb_status view_install(sb_state *state, int64_t step, uint64_t seed, bool starts_anew)
{
    sb_collection *c = state->collection;
    assert(state->step == c->steps);
    for (int64_t i = 0; i < state->list.slice_count; i++) {
        const tensor_slice *slice = &state->list.slices[i];
        if (state->originals[i] && state->originals[i] != slice->data) {
            memcpy(state->originals[i], slice->data, (size_t)slice_bytes(slice));
        }
    }
    state->step = c->steps = step;
    state->loads = ++c->loads;
    c->seed = seed;
    owner_set_seed(&c->owner, seed);
    return sb_context_agree(c->context, state_adopt_keys(c, starts_anew));
}

sb_status sb_state_commit(sb_state *state, int64_t step, uint64_t seed)
{
    sb_context *context = state->collection->context;
    sb_status local = step >= 0 && step < MAX_STEPS
                          ? view_check_open(state)
                          : REFUSE("the step must be from 0 to %d", MAX_STEPS - 1);
    SB_TRY(state_enter_load(state->collection, __func__, local));
    SB_TRY(comm_require_same(
        context, "steps or seeds",
        json_pack("{s:I, s:o}", "step", (json_int_t)step, "seed", json_of_hash(seed))));
    SB_TRY_ALL(context, view_check_keys(state, step + 1));
    SB_TRY(check_copies(state));
    return view_install(state, step, seed, false);
}

/* The front of the view's list that a source holds. */
static slice_list stored_part(const sb_state *state, const state_source *source)
{
    slice_list stored = state->list;
    while (!source->has_training && state->arrays[stored.tensor_count - 1].kind >= ARRAY_MEANS) {
        stored.slice_count = state->arrays[--stored.tensor_count].slices.begin;
    }
    return stored;
}

/* Takes the data away from the slices that point into the collection, so that reading the list
 * verifies them and fills only the view's keys. */
static sb_status list_for_trial(sb_state *state, slice_list *list)
{
    list->slices = NULL;
    SB_TRY(RESERVE(&state->memory, list->slices, list->slice_count));
    for (int64_t i = 0; i < list->slice_count; i++) {
        list->slices[i] = state->list.slices[i];
        list->slices[i].data = state->originals[i] ? list->slices[i].data : NULL;
    }
    return SB_OK;
}

sb_status state_replace(sb_collection *c, const state_source *source)
{
    SCOPED_ARENA(scratch);
    sb_state *state = NULL;
    SB_TRY_ALL(c->context, state_open(&scratch, c, &state));
    slice_list stored = stored_part(state, source);
    slice_list trial = stored;
    SB_TRY_ALL(c->context, list_for_trial(state, &trial));
    SB_TRY(source->read(source->subject, &trial));
    int64_t last_step = source->has_training ? source->step + 1 : MAX_STEPS;
    SB_TRY_ALL(c->context, status_at(view_check_keys(state, last_step), "%s", source->path));

    SB_TRY(status_at(source->read(source->subject, &stored),
                     "the collection is partly loaded; load it again"));
    for (int64_t i = stored.slice_count; i < state->list.slice_count; i++) {
        memset(state->list.slices[i].data, 0, (size_t)slice_bytes(&state->list.slices[i]));
    }
    return view_install(state, source->step, source->has_training ? source->seed : c->seed,
                        !source->has_training);
}
