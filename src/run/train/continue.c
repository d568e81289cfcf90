/* --continue-from: starts a run from another's checkpoint, on new data and perhaps with a changed
 * model. */
#include <assert.h>

#include "embed/state/load.h"
#include "run/train/rates.h"
#include "run/train/start.h"
#include "run/train/summary.h"
#include "run/train/vectors.h"
#include "store/output.h"
#include "store/table_arrays.h"

static sb_status check_trace(const trainer *t, const checkpoint *c)
{
    SCOPED_ARENA(scratch);
    output trace_file;
    SB_TRY(output_of_text(&scratch, t->options.trace, &trace_file));
    return output_spare_stored_job(&trace_file, c->job, c->provenance.data_folder,
                                   t->options.continue_from);
}

static sb_status review_warm_start(const trainer *t, const checkpoint *c, warm_start *warm)
{
    SB_TRY(t->context->rank == 0 ? check_trace(t, c) : SB_OK);
    SB_TRY(rates_check_any(t->job));
    SB_TRY(warm_start_find(c, t->job, t->declared, warm));
    if (!t->options.allow_fresh) {
        SB_TRY(warm_start_require_all(warm));
    }
    for (int64_t i = 0; i < warm->mismatches.count; i++) {
        warn_of(t->warner, REFUSE("not taken over from %s: %s", t->options.continue_from,
                                  warm->mismatches.items[i]));
    }
    warn_of(t->warner,
            status_at(warm_start_check_bags(warm), "the weights were trained on other bags"));
    warn_of(t->warner, summary_require(t->options.continue_from));
    return vectors_check(t->job);
}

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

/* The tables are new, and at the checkpoint's step. Rows that do not come over as they were count
 * as changed by the step after it. */
static sb_status inherit_tables(const warm_start *warm, const sb_collection *tables)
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

/* State is named WEIGHTS:KIND, and a block's name in WEIGHTS may have colons too. */
static span weights_of_state(const char *name)
{
    const char *colon = strrchr(name, ':');
    return colon ? (span){name, colon - name} : span_of(name);
}

/* A tensor's optimizer state is kept only with its weights, even where its own shape would fit. The
 * list has `weight_count` tensors of weights, and then their state. */
static sb_status inherit_model(const warm_start *warm, const slice_list *list, int64_t weight_count)
{
    SCOPED_ARENA(scratch);
    dictionary kept = {0};
    for (int64_t i = 0; i < list->slice_count; i++) {
        const tensor_slice *slice = &list->slices[i];
        const tensor *t = &list->tensors[slice->tensor];
        bool is_state = slice->tensor >= weight_count;
        span of_weights = is_state ? weights_of_state(t->name) : span_of(t->name);
        bool may_keep =
            !is_state || (warm->keeps_dense_state && dictionary_find(&kept, of_weights) >= 0);
        if (may_keep && warm_start_has(warm, *t) && !is_table_array(t->name)) {
            SB_TRY(dictionary_add(&scratch, &kept, of_weights, &(int64_t){0}));
            SB_TRY(shard_set_read(&warm->from->shards, t, *slice));
        } else if (tensor_is_cleared(&warm->stale, t->name)) {
            memset(slice->data, 0, (size_t)slice_bytes(slice));
        }
    }
    return SB_OK;
}

static sb_status load_warm_start(const trainer *t, const warm_start *warm)
{
    const sb_collection *tables = t->network.tables;
    assert(warm->tables); /* warm_start_find has succeeded on all ranks */
    SB_TRY(inherit_tables(warm, tables));
    SB_TRY(inherit_model(warm, &t->tensors, t->weight_count));
    tensors_return_to_averages(&t->network.model->graph.tensors);
    return vectors_load(tables, t->job, &t->corpus.decoder.codebook, warm, t->warner);
}

/* After damage this is called again with an earlier checkpoint. All checkpoints of a run have the
 * same codebook, so the data is loaded just once. */
sb_status start_by_continuing(const checkpoint *c, void *user)
{
    trainer *t = user;
    int64_t step = c->position.step;
    warm_start warm = {0};
    SB_TRY_ALL(t->context, review_warm_start(t, c, &warm));
    if (!t->feed.corpus) {
        codebook book = {0};
        SB_TRY_ALL(t->context, warm_start_codebook(t->memory, &warm, &book));
        predecessor before = checkpoint_as_predecessor(c, false);
        SB_TRY(trainer_load_data(t, &book, &before));
    }
    warm_start_keep_init(&warm, t->corpus.tables);
    SB_TRY(trainer_build_network(t, NULL, false));
    trainer_set_position(t, (run_position){.step = step, .origin = step, .schedule_origin = step});
    double start = clock_seconds();
    SB_TRY_ALL(t->context, load_warm_start(t, &warm));
    trainer_scale_labels(t, c->job);
    trainer_announce_read(t, c, start);
    return SB_OK;
}
