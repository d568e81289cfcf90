/* A column comes from the join whose file has it, and otherwise from the job's own files. */
#include "data/recipe.h"

#include "job/keys.h"
#include "job/labels.h"
#include "source/paths.h"

name_list data_dense_columns(const data_config *config)
{
    return config->dialect.format == FORMAT_CRITEO && !config->dense.items
               ? (name_list){(const char **)CRITEO_COLUMNS + 1, CRITEO_DENSE}
               : config->dense;
}

/* The key is the column's name, followed by the table's where an earlier input has taken that. */
static sb_status add_input(arena *memory, recipe *r, input added, dictionary *taken_keys)
{
    SB_TRY(RESERVE(memory, r->inputs, r->input_count + 1));
    SB_TRY(RESERVE(memory, r->keys, r->input_count + 1));
    const char *key = added.column;
    while (dictionary_find(taken_keys, span_of(key)) >= 0) {
        SB_TRY(arena_print(memory, &key, "%s@%s", key, added.table->table.name));
    }
    r->keys[r->input_count] = key;
    r->inputs[r->input_count++] = added;
    return dictionary_add_unique(memory, taken_keys, key, "key");
}

static sb_status list_inputs(arena *memory, recipe *r)
{
    dictionary taken_keys = {0};
    for (int64_t t = 0; t < r->job->tables.count; t++) {
        const table_config *config = &r->job->tables.items[t];
        const char *separator =
            config->list_separator ? config->list_separator : r->job->data.list_separator;
        input added = {config, t, .list_separator = span_of(separator ? separator : ""),
                       config->ids == IDS_KEYED        ? KEYED_ENTRY_BYTES
                       : config->ids == IDS_VOCABULARY ? CODE_ENTRY_BYTES
                                                       : entry_bytes_for(config->table.rows)};
        for (int64_t i = 0; i < config->table.feature_count; i++) {
            added.column = config->table.features[i];
            SB_TRY(add_input(memory, r, added, &taken_keys));
        }
    }
    return SB_OK;
}

/* The dense columns and then the inputs', with the form that each comes from. */
typedef struct claims {
    name_list columns;
    int64_t *forms;
} claims;

static bool is_a_join_key(const join_list *joins, const char *column)
{
    bool is_key = false;
    for (int64_t j = 0; j < joins->count; j++) {
        is_key |= span_equals_folded(span_of(column), span_of(joins->items[j].key));
    }
    return is_key;
}

/* What a join offers: the columns that it is to take, or else all in its first file. */
static sb_status list_offer(arena *memory, const join_config *join, const form *f, span_list *offer)
{
    if (join->take.items) {
        return spans_of_names(memory, join->take, offer);
    }
    source *from = NULL;
    source_request request = {f->files.items[0], f->dialect, f->columns, .needs_others = true};
    SB_TRY(RESERVE(memory, from, 1));
    SB_TRY(source_open(memory, &request, from));
    *offer = from->header.names;
    return SB_OK;
}

static sb_status claim_columns(arena *memory, recipe *r, int64_t index, const claims *c)
{
    SCOPED_ARENA(scratch);
    const join_list *joins = &r->job->data.joins;
    const join_config *join = &joins->items[index - 1];
    form *f = &r->forms[index];
    *f = (form){&join->dialect, .key_count = 1};
    SB_TRY(names_add(memory, &f->columns, join->file_key));
    SB_TRY(paths_expand(memory, r->job, join->files, &f->files));

    span_list offer = {0};
    column_finder finder;
    int64_t taken = 0;
    SB_TRY(list_offer(&scratch, join, f, &offer));
    SB_TRY(columns_init(&scratch, c->columns, &finder));
    SB_TRY(columns_find(&finder, offer));
    for (int64_t i = 0; i < c->columns.count; i++) {
        const char *column = c->columns.items[i];
        if (finder.positions[i] == COLUMN_MISSING || is_a_join_key(joins, column)) {
            continue;
        }
        if (c->forms[i] > 0) {
            return REFUSE("column \"%s\" is in both %s and %s; list each join's columns under take",
                          column, r->forms[c->forms[i]].files.items[0], f->files.items[0]);
        }
        c->forms[i] = index;
        taken++;
        SB_TRY(join->take.items ? SB_OK : names_add(memory, &r->joined_columns, column));
    }
    return taken ? SB_OK
                 : REFUSE("%s: the job reads none of its columns; name one in a table or in "
                          "data.dense, or remove the join",
                          f->files.items[0]);
}

static sb_status start_own_form(arena *memory, recipe *r, bool is_for_scoring)
{
    const data_config *data = &r->job->data;
    form *f = &r->forms[0];
    *f = (form){&data->dialect, .label_count = is_for_scoring ? 0 : data_label_count(data),
                .has_weight = !is_for_scoring && data->weight};
    if (!data_label(data, 0).column) {
        return REFUSE("%s: data.label is missing; name the column to predict", r->job->path);
    }
    for (int64_t j = 0; j < data->joins.count; j++) {
        SB_TRY(names_add(memory, &f->columns, data->joins.items[j].key));
    }
    SB_TRY(data->group_by && !is_for_scoring ? names_add(memory, &f->columns, data->group_by)
                                             : SB_OK);
    f->key_count = f->columns.count;
    for (int64_t i = 0; i < data_label_count(data); i++) {
        r->labels[i] = data_label(data, i);
        SB_TRY(names_add(memory, &r->label_columns, r->labels[i].column));
        SB_TRY(is_for_scoring ? SB_OK : names_add(memory, &f->columns, r->labels[i].column));
    }
    return f->has_weight ? names_add(memory, &f->columns, data->weight) : SB_OK;
}

static sb_status deal_columns(arena *memory, recipe *r, const claims *c)
{
    for (int64_t i = 0; i < c->columns.count; i++) {
        form *f = &r->forms[c->forms[i]];
        bool is_dense = i < r->dense.count;
        size_list *list = is_dense ? &f->dense : &f->inputs;
        SB_TRY(names_add(memory, &f->columns, c->columns.items[i]));
        SB_TRY(RESERVE(memory, list->items, list->count + 1));
        list->items[list->count++] = is_dense ? i : i - r->dense.count;
        if (!is_dense) {
            r->inputs[i - r->dense.count].form_index = c->forms[i];
        }
    }
    return SB_OK;
}

sb_status recipe_init(arena *memory, const sb_job *job, recipe_options options, recipe *r)
{
    SCOPED_ARENA(scratch);
    *r = (recipe){job, data_dense_columns(&job->data), .form_count = 1 + job->data.joins.count};
    SB_TRY(RESERVE(memory, r->forms, r->form_count));
    SB_TRY(start_own_form(memory, r, options.is_for_scoring));
    SB_TRY(list_inputs(memory, r));

    claims c = {0};
    for (int64_t i = 0; i < r->dense.count + r->input_count; i++) {
        SB_TRY(names_add(&scratch, &c.columns,
                         i < r->dense.count ? r->dense.items[i]
                                            : r->inputs[i - r->dense.count].column));
    }
    SB_TRY(RESERVE(&scratch, c.forms, c.columns.count));
    for (int64_t index = 1; index < r->form_count; index++) {
        SB_TRY(claim_columns(memory, r, index, &c));
    }
    SB_TRY(deal_columns(memory, r, &c));
    for (int64_t i = 0; i < options.kept_columns.count; i++) {
        SB_TRY(names_add(memory, &r->forms[0].columns, options.kept_columns.items[i]));
    }
    return SB_OK;
}

static sb_status check_no_joined_column(const recipe *r, const source *from)
{
    SCOPED_ARENA(scratch);
    column_finder finder;
    SB_TRY(columns_init(&scratch, r->joined_columns, &finder));
    SB_TRY(columns_find(&finder, from->header.names));
    for (int64_t i = 0; i < r->joined_columns.count; i++) {
        if (finder.positions[i] != COLUMN_MISSING) {
            return REFUSE(
                "%s: column \"%s\" is in a joined file too; list the columns to read from "
                "that under its take",
                from->file->path, r->joined_columns.items[i]);
        }
    }
    return SB_OK;
}

sb_status recipe_open(arena *memory, const recipe *r, const form *f, const char *path, source *from)
{
    bool is_own = f == r->forms;
    source_request request = {path, f->dialect, f->columns,
                              .unneeded = is_own && f->label_count == 0 ? r->label_columns
                                                                        : (name_list){0}};
    SB_TRY(source_open(memory, &request, from));
    return is_own ? check_no_joined_column(r, from) : SB_OK;
}

static json_t *input_to_json(const input *in)
{
    const table_config *t = in->table;
    return json_pack("[i, I, s%, I, i]", (int)t->ids, (json_int_t)t->table.rows,
                     in->list_separator.data, (size_t)in->list_separator.length,
                     (json_int_t)t->max_bag_size, (int)t->bag_keeps);
}

/* A new key of the data section counts unless it is listed here. */
json_t *recipe_to_json(const recipe *r)
{
    static const char *const idle_keys[] = {
        "train", "eval",  "eval_fraction", "test",         "test_fraction", "folder",
        "join",  "cache", "standardize",   "max_bad_rows", "max_vocabulary"};
    const form *f = &r->forms[0];
    json_t *job = job_to_json(r->job);
    json_t *data = json_incref(json_object_get(job, "data"));
    json_decref(job);
    for (int i = 0; i < COUNT_OF(idle_keys); i++) {
        json_object_del(data, idle_keys[i]);
    }
    json_t *inputs = json_array();
    for (int64_t i = 0; i < f->inputs.count; i++) {
        inputs = json_push(inputs, input_to_json(&r->inputs[f->inputs.items[i]]));
    }
    return json_pack("{s:o, s:o, s:I, s:o, s:o}", "data", data, "columns",
                     json_of_names(f->columns.items, f->columns.count), "keys",
                     (json_int_t)f->key_count, "inputs", inputs, "joined",
                     json_of_names(r->joined_columns.items, r->joined_columns.count));
}
