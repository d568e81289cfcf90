/* Matches a job with a checkpoint: tables by name, and dense tensors by name, shape and what they
 * read or predict. */
#include "run/train/warm_start.h"

#include "base/writer.h"
#include "data/encode/record_schema.h"
#include "job/change.h"
#include "store/table_arrays.h"
#include "store/weights.h"

static const char CHECKPOINT[] = "the checkpoint";
static const char HEADS[] = "over_arch.model.1."; /* the prefix of the last layer's tensors */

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

/* Prepares a copy of either job for comparing the dense model's inputs. Tables that are not kept
 * become one placeholder, so that only their positions count. Those at the end shift no other
 * table's columns, and are left out. */
static sb_status blank_fresh_tables(const warm_start *warm, sb_job *job)
{
    table_list all = job->tables;
    job->tables = (table_list){0};
    SB_TRY(RESERVE(warm->from->memory, job->tables.items, all.count));
    for (int64_t t = 0; t < all.count; t++) {
        int64_t number = dictionary_find(&warm->names, span_of(all.items[t].table.name));
        bool is_kept = number >= 0 && warm->tables[number].saved_table >= 0;
        job->tables.items[t] =
            is_kept ? all.items[t] : (table_config){.table.name = "another table"};
        job->tables.count = is_kept ? t + 1 : job->tables.count;
    }
    return SB_OK;
}

/* Takes over a difference between the jobs, and marks the layers that it spoils. */
static sb_status spoil_layers(warm_start *warm, sb_status difference, const char *what,
                              name_list layers)
{
    arena *memory = warm->from->memory;
    const char *mismatch = NULL;
    if (sb_status_code(difference) != SB_ERROR_INPUT) {
        return difference;
    }
    sb_status status =
        arena_print(memory, &mismatch, "%s (%s)", what, sb_status_message(difference));
    sb_status_free(difference);
    SB_TRY(status);
    SB_TRY(names_add(memory, &warm->mismatches, mismatch));
    return names_add_all(memory, &warm->stale_layers, layers);
}

static sb_status match_meanings(warm_start *warm, const model *declared)
{
    sb_job saved = *warm->from->job;
    sb_job job = *warm->job;
    SB_TRY(blank_fresh_tables(warm, &saved));
    SB_TRY(blank_fresh_tables(warm, &job));
    const char *after_tables[] = {"inter_arch.", declared->top.layers[0].weight->name};
    const char *after_dense[] = {"dense_arch.model._mlp.0."};
    const char *heads[] = {HEADS};
    SB_TRY(spoil_layers(warm, job_check_same_features(&saved, CHECKPOINT, &job),
                        "the layers after the tables would get other inputs",
                        (name_list){after_tables, COUNT_OF(after_tables)}));
    SB_TRY(spoil_layers(warm, job_check_same_dense(&saved, CHECKPOINT, &job),
                        "the first bottom layer would get other inputs",
                        (name_list){after_dense, 1}));
    return spoil_layers(warm, job_check_same_meanings(&saved, CHECKPOINT, &job),
                        "the last layer was trained on labels of another meaning",
                        (name_list){heads, 1});
}

static bool has_shape(const warm_start *warm, tensor wanted)
{
    const tensor *stored = shard_set_find(&warm->from->shards, wanted.name);
    return stored && stored->rows == wanted.rows && stored->columns == wanted.columns;
}

bool warm_start_has(const warm_start *warm, tensor wanted)
{
    bool is_stale = false;
    for (int64_t i = 0; i < warm->stale_layers.count; i++) {
        const char *start = warm->stale_layers.items[i];
        is_stale |= strncmp(wanted.name, start, strlen(start)) == 0;
    }
    return !is_stale && has_shape(warm, wanted);
}

bool warm_start_clears(const warm_start *warm, tensor wanted)
{
    return names_hold(warm->stale_layers, HEADS) && strncmp(wanted.name, HEADS, strlen(HEADS)) == 0;
}

static sb_status match_dense(warm_start *warm, const model *declared)
{
    const checkpoint *c = warm->from;
    dictionary names = {0};
    for (const dense_tensor *t = declared->tensors.first; t; t = t->next) {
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
    SB_TRY(match_meanings(warm, declared));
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
    SB_TRY(blank_fresh_tables(warm, &saved));
    SB_TRY(blank_fresh_tables(warm, &job));
    sb_status moved = job_check_same_features(&saved, CHECKPOINT, &job);
    sb_status_free(moved);
    return moved ? SB_OK : job_check_same_bags(&saved, CHECKPOINT, &job);
}

static bool scales_alike(const data_config *a, const data_config *b)
{
    name_list before = data_dense_columns(a);
    name_list now = data_dense_columns(b);
    bool are_alike = a->standardize && b->standardize && a->dense_transform == b->dense_transform &&
                     before.count == now.count;
    for (int64_t i = 0; are_alike && i < now.count; i++) {
        are_alike = span_equals_folded(span_of(before.items[i]), span_of(now.items[i]));
    }
    return are_alike;
}

sb_status warm_start_codebook(arena *memory, const warm_start *warm, codebook *book)
{
    codebook old;
    SB_TRY(checkpoint_codebook(warm->from, memory, &old));
    SB_TRY(codebook_init(memory, warm->job, book));
    for (int64_t t = 0; t < warm->job->tables.count; t++) {
        if (warm->tables[t].saved_table >= 0) {
            book->vocabularies[t] = old.vocabularies[warm->tables[t].saved_table];
        }
    }
    book->is_scaled = scales_alike(&warm->from->job->data, &warm->job->data);
    book->means = book->is_scaled ? old.means : book->means;
    book->scales = book->is_scaled ? old.scales : book->scales;
    return SB_OK;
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
