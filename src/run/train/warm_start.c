/* Matches a job with a checkpoint: tables by name, and dense tensors by name, shape and what they
 * read or predict. */
#include "run/train/warm_start.h"

#include "base/writer.h"
#include "job/change.h"
#include "store/table_arrays.h"
#include "store/weights.h"

static sb_status add_mismatch(warm_start *warm, const char *thing, const char *name,
                              const char *why)
{
    const char *mismatch = NULL;
    SB_TRY(arena_print(warm->from->memory, &mismatch, "%s \"%s\" %s", thing, name, why));
    return names_add(warm->from->memory, &warm->mismatches, mismatch);
}

/* Why a table cannot keep its saved rows, or NULL if it can. */
static const char *find_break(const table_config *old, const table_config *now)
{
    if (old->ids != now->ids) {
        return "has another kind of ids";
    }
    if (old->table.dim != now->table.dim) {
        return "has another dim";
    }
    if (now->ids == IDS_HASH && old->table.rows != now->table.rows) {
        return "hashes to another number of rows";
    }
    if (now->ids == IDS_QUANTILE && old->table.rows != now->table.rows) {
        return "has another number of buckets";
    }
    return now->ids == IDS_DIRECT && now->table.rows < old->table.rows ? "has fewer rows" : NULL;
}

static sb_status match_table(warm_start *warm, int64_t number)
{
    const sb_job *saved = warm->from->job;
    const table_config *now = &warm->job->tables.items[number];
    const char *name = NULL;
    int64_t old_number = dictionary_find(&warm->saved_names, span_of(now->table.name));
    SB_TRY(model_array_name(warm->from->memory, now->table.name, ARRAY_WEIGHT, &name));
    const tensor *stored = shard_set_find(&warm->from->shards, name);
    warm->tables[number].saved_table = -1;
    if (old_number < 0 || !stored) {
        return add_mismatch(warm, "table", now->table.name, "is new");
    }
    const table_config *old = &saved->tables.items[old_number];
    const char *why = find_break(old, now);
    if (why) {
        return add_mismatch(warm, "table", now->table.name, why);
    }
    sb_optimizer_type type = table_optimizer_type(&now->table, &warm->job->optimizer.sparse);
    bool keeps_state = type == SB_OPTIMIZER_SGD ||
                       type == table_optimizer_type(&old->table, &saved->optimizer.sparse);
    warm->tables[number] = (table_match){old_number, stored->rows, keeps_state};
    return keeps_state ? SB_OK
                       : add_mismatch(warm, "the optimizer state of table", now->table.name,
                                      "is of another type");
}

static sb_status match_meanings(warm_start *warm)
{
    arena *memory = warm->from->memory;
    dictionary fresh_tables = {0};
    for (int64_t t = 0; t < warm->job->tables.count; t++) {
        const char *name = warm->job->tables.items[t].table.name;
        if (warm->tables[t].saved_table < 0) {
            SB_TRY(dictionary_add_unique(memory, &fresh_tables, name, "table"));
        }
    }
    SB_TRY(stale_tensors_find(memory, warm->from->job, warm->job, &fresh_tables, &warm->stale));
    return names_add_all(memory, &warm->mismatches, warm->stale.reasons);
}

static bool has_shape(const warm_start *warm, tensor wanted)
{
    const tensor *stored = shard_set_find(&warm->from->shards, wanted.name);
    return stored && stored->rows == wanted.rows && stored->columns == wanted.columns;
}

bool warm_start_has(const warm_start *warm, tensor wanted)
{
    return !tensor_is_stale(&warm->stale, wanted.name) && has_shape(warm, wanted);
}

static sb_status match_dense(warm_start *warm, const model *declared)
{
    const checkpoint *c = warm->from;
    dictionary names = {0};
    for (const dense_tensor *t = declared->graph.tensors.first; t; t = t->next) {
        SB_TRY(dictionary_add_unique(warm->from->memory, &names, t->name, "tensor"));
        if (!has_shape(warm, dense_tensor_shape(t))) {
            SB_TRY(add_mismatch(warm, "tensor", t->name,
                                shard_set_find(&warm->from->shards, t->name) ? "has another shape"
                                                                             : "is new"));
        }
    }
    for (const tensor *t = c->shards.tensors; t < c->shards.tensors + c->weight_count; t++) {
        bool is_dropped = !is_table_array(t->name) && dictionary_find(&names, span_of(t->name)) < 0;
        if (is_dropped) {
            SB_TRY(add_mismatch(warm, "tensor", t->name, "is dropped"));
        }
    }
    sb_optimizer_type type = warm->job->optimizer.dense.type;
    warm->keeps_dense_state =
        type == SB_OPTIMIZER_SGD || type == warm->from->job->optimizer.dense.type;
    return warm->keeps_dense_state
               ? SB_OK
               : add_mismatch(warm, "the state of optimizer", "dense", "is of another type");
}

sb_status warm_start_find(const checkpoint *c, const sb_job *job, const model *declared,
                          warm_start *warm)
{
    *warm = (warm_start){c, .job = job};
    SB_TRY(table_names_index(c->memory, c->job, &warm->saved_names));
    SB_TRY(table_names_index(c->memory, job, &warm->names));
    SB_TRY(RESERVE(c->memory, warm->tables, job->tables.count));
    for (int64_t t = 0; t < job->tables.count; t++) {
        SB_TRY(match_table(warm, t));
    }
    for (int64_t t = 0; t < c->job->tables.count; t++) {
        const char *name = c->job->tables.items[t].table.name;
        if (dictionary_find(&warm->names, span_of(name)) < 0) {
            SB_TRY(add_mismatch(warm, "table", name, "is dropped"));
        }
    }
    SB_TRY(match_meanings(warm));
    return match_dense(warm, declared);
}

static bool write_mismatches(FILE *to, const void *subject)
{
    const name_list *mismatches = subject;
    for (int64_t i = 0; i < mismatches->count; i++) {
        fprintf(to, "%s%s", i ? "; " : "", mismatches->items[i]);
    }
    return true;
}

sb_status warm_start_require_all(const warm_start *warm)
{
    span list;
    SB_TRY(write_to_text(warm->from->memory, write_mismatches, &warm->mismatches, &list));
    return warm->mismatches.count == 0 ? SB_OK
                                       : REFUSE("%s: not all of it matches the job, and only "
                                                "--allow-fresh lets the rest start afresh: %s",
                                                warm->from->folder, list.data);
}

sb_status warm_start_check_bags(const warm_start *warm)
{
    sb_job saved = *warm->from->job;
    sb_job job = *warm->job;
    saved.tables = job.tables = (table_list){0};
    SB_TRY(RESERVE(warm->from->memory, saved.tables.items, warm->job->tables.count));
    SB_TRY(RESERVE(warm->from->memory, job.tables.items, warm->job->tables.count));
    for (int64_t t = 0; t < warm->job->tables.count; t++) {
        int64_t saved_table = warm->tables[t].saved_table;
        if (saved_table >= 0) {
            saved.tables.items[saved.tables.count++] = warm->from->job->tables.items[saved_table];
            job.tables.items[job.tables.count++] = warm->job->tables.items[t];
        }
    }
    return job_check_same_bags(&saved, "the checkpoint", &job);
}

/* A graph's layers may outlive a change of other dense columns, but a preset's first layer cannot.
 * An export with no codebook has no place for limits. */
static bool keeps_scaling(const warm_start *warm)
{
    return job_needs_codebook(warm->job) &&
           (warm->job->model.type == MODEL_GRAPH ||
            !status_failed(job_check_same_dense(warm->from->job, "the checkpoint", warm->job)));
}

/* Equal bounds would put all values into one bucket for ever. */
static double *bounds_to_keep(double *bounds, int64_t rows)
{
    return bounds && bounds[0] < bounds[rows - 1] ? bounds : NULL;
}

sb_status warm_start_codebook(arena *memory, const warm_start *warm, codebook *book)
{
    codebook old;
    SB_TRY(checkpoint_codebook(warm->from, memory, &old));
    SB_TRY(codebook_init(memory, warm->job, book));
    for (int64_t t = 0; t < warm->job->tables.count; t++) {
        int64_t saved_table = warm->tables[t].saved_table;
        if (saved_table >= 0) {
            book->vocabularies[t] = old.vocabularies[saved_table];
            book->bounds[t] =
                bounds_to_keep(old.bounds[saved_table], warm->job->tables.items[t].table.rows);
        }
    }
    return keeps_scaling(warm) ? dense_scaling_inherit(&old.dense, &book->dense) : SB_OK;
}

void warm_start_keep_init(const warm_start *warm, sb_table *tables)
{
    for (int64_t t = 0; t < warm->job->tables.count; t++) {
        int64_t saved_table = warm->tables[t].saved_table;
        if (saved_table >= 0 && tables[t].init_scale == 0 && !tables[t].has_init_range) {
            table_copy_init(&tables[t], &warm->from->job->tables.items[saved_table].table);
        }
    }
}
