/* Tables are matched by name, and dense tensors by name and shape. */
#include "train/warm_start.h"

#include "core/writer.h"
#include "data/recipe.h"
#include "job/change.h"
#include "store/table_arrays.h"
#include "store/weights.h"

static sb_status lose(warm_start *warm, const char *thing, const char *name, const char *why)
{
    const char *loss = NULL;
    SB_TRY(arena_print(warm->from->memory, &loss, "%s \"%s\" %s", thing, name, why));
    return names_add(warm->from->memory, &warm->losses, loss);
}

/* Why a table's rows do not mean what they meant, or NULL. */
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
    const tensor *stored = checkpoint_find(warm->from, name);
    warm->tables[number].saved_table = -1;
    if (old_number < 0 || !stored) {
        return lose(warm, "table", now->table.name, "is new");
    }
    const table_config *old = &saved->tables.items[old_number];
    const char *why = find_break(old, now);
    if (why) {
        return lose(warm, "table", now->table.name, why);
    }
    sb_optimizer_type type = table_optimizer_type(&now->table, &warm->job->optimizer.sparse);
    bool keeps_state = type == SB_OPTIMIZER_SGD ||
                       type == table_optimizer_type(&old->table, &saved->optimizer.sparse);
    warm->tables[number] = (table_match){old_number, stored->rows, keeps_state};
    return keeps_state
               ? SB_OK
               : lose(warm, "the optimizer state of table", now->table.name, "is of another type");
}

bool warm_start_has(const warm_start *warm, tensor wanted)
{
    const tensor *stored = checkpoint_find(warm->from, wanted.name);
    return stored && stored->rows == wanted.rows && stored->columns == wanted.columns;
}

static sb_status match_dense(warm_start *warm, const model *declared)
{
    const manifest *m = &warm->from->manifest;
    dictionary names = {0};
    for (const dense_tensor *t = declared->tensors.first; t; t = t->next) {
        SB_TRY(dictionary_add_unique(warm->from->memory, &names, t->name, "tensor"));
        if (!warm_start_has(warm, dense_tensor_shape(t))) {
            SB_TRY(lose(warm, "tensor", t->name,
                        checkpoint_find(warm->from, t->name) ? "has another shape" : "is new"));
        }
    }
    for (const tensor *t = m->tensors; t < m->tensors + m->weight_count; t++) {
        bool is_dropped = !is_table_array(t->name) && dictionary_find(&names, span_of(t->name)) < 0;
        if (is_dropped) {
            SB_TRY(lose(warm, "tensor", t->name, "is dropped"));
        }
    }
    sb_optimizer_type type = warm->job->optimizer.dense.type;
    warm->keeps_dense_state =
        type == SB_OPTIMIZER_SGD || type == warm->from->job->optimizer.dense.type;
    return warm->keeps_dense_state
               ? SB_OK
               : lose(warm, "the state of optimizer", "dense", "is of another type");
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
            SB_TRY(lose(warm, "table", name, "is dropped"));
        }
    }
    return match_dense(warm, declared);
}

static bool write_losses(FILE *to, const void *subject)
{
    const name_list *losses = subject;
    for (int64_t i = 0; i < losses->count; i++) {
        fprintf(to, "%s%s", i ? "; " : "", losses->items[i]);
    }
    return true;
}

sb_status warm_start_require_all(const warm_start *warm)
{
    span list;
    SB_TRY(write_to_text(warm->from->memory, write_losses, &warm->losses, &list));
    return warm->losses.count == 0 ? SB_OK
                                   : REFUSE("%s: not all of it matches the job, and only "
                                            "--allow-fresh lets the rest start afresh: %s",
                                            warm->from->folder, list.data);
}

/* Gives a copy of one of the two jobs just the tables that are kept. */
static sb_status keep_matched_tables(const warm_start *warm, sb_job *job)
{
    table_list all = job->tables;
    job->tables = (table_list){0};
    SB_TRY(RESERVE(warm->from->memory, job->tables.items, all.count));
    for (int64_t t = 0; t < all.count; t++) {
        int64_t number = dictionary_find(&warm->names, span_of(all.items[t].table.name));
        if (number >= 0 && warm->tables[number].saved_table >= 0) {
            job->tables.items[job->tables.count++] = all.items[t];
        }
    }
    return SB_OK;
}

sb_status warm_start_check_inputs(const warm_start *warm)
{
    sb_job saved = *warm->from->job;
    sb_job job = *warm->job;
    SB_TRY(keep_matched_tables(warm, &saved));
    SB_TRY(keep_matched_tables(warm, &job));
    SB_TRY(job_check_same_inputs(&saved, "the checkpoint", &job));
    return job_check_same_labels(&saved, &job);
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

void warm_start_keep_scales(const warm_start *warm, sb_table *tables)
{
    for (int64_t t = 0; t < warm->job->tables.count; t++) {
        if (warm->tables[t].saved_table >= 0 && tables[t].init_scale == 0) {
            tables[t].init_scale =
                warm->from->job->tables.items[warm->tables[t].saved_table].table.init_scale;
        }
    }
}
