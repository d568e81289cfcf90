/* Builds the record schema of a job. A column comes from the join whose file has it, and otherwise
 * from the job's own files. */
#include "data/encode/record_schema.h"

#include "data/encode/key_sets.h"
#include "data/encode/timelines.h"
#include "job/fields.h"
#include "job/history.h"
#include "job/wiring.h"
#include "source/partition.h"
#include "source/paths.h"
#include "source/sources.h"

/* The feature is named after the column, with "@TABLE" added if an earlier input has that name. */
static sb_status add_input(arena *memory, record_schema *r, input added, dictionary *taken_names)
{
    SB_TRY(RESERVE(memory, r->inputs, r->input_count + 1));
    SB_TRY(RESERVE(memory, r->feature_names, r->input_count + 1));
    const char *name = added.column;
    while (dictionary_find(taken_names, span_of(name)) >= 0) {
        SB_TRY(arena_print(memory, &name, "%s@%s", name, added.table->table.name));
    }
    r->feature_names[r->input_count] = name;
    r->inputs[r->input_count++] = added;
    return dictionary_add_unique(memory, taken_names, name, "key");
}

static int64_t id_bytes_of(const table_config *config)
{
    if (config->weight_separator) {
        return WEIGHTED_ID_BYTES;
    }
    if (config->ids == IDS_KEYED || config->ids == IDS_QUANTILE) {
        return WIDE_ID_BYTES;
    }
    return config->ids == IDS_VOCABULARY ? CODE_ID_BYTES : id_bytes_for(config->table.rows);
}

static sb_status list_inputs(arena *memory, record_schema *r)
{
    dictionary taken_names = {0};
    for (int64_t t = 0; t < r->job->tables.count; t++) {
        const table_config *config = &r->job->tables.items[t];
        const char *separator = table_list_separator(r->job, config);
        input added = {.table = config,
                       .table_index = t,
                       .list_separator = span_of(separator ? separator : ""),
                       .id_bytes = id_bytes_of(config)};
        for (int64_t i = 0; i < config->table.feature_count; i++) {
            added.column = config->table.features[i];
            const history_config *history = history_named(&r->job->data, added.column);
            added.history_length = history ? history->length : 0;
            added.is_mean = config->table.pooling == SB_POOLING_MEAN &&
                            !graph_reads_as_key(&r->job->model, added.column);
            SB_TRY(add_input(memory, r, added, &taken_names));
        }
    }
    return SB_OK;
}

/* The dense columns and then the inputs' columns, with the layout that each comes from. */
typedef struct column_origins {
    name_list columns;
    int64_t *layouts;
} column_origins;

/* The columns that a join can supply: those under its `take`, or else all that its files have,
 * which are the first `*own_count`, and the keys of the folders that tell those files apart. */
static sb_status list_offer(arena *memory, const join_config *join, const record_layout *layout,
                            span_list *offer, int64_t *own_count)
{
    if (join->take.items) {
        return spans_of_names(memory, join->take, offer);
    }
    file_header header;
    source_request request = {
        .dialect = layout->dialect, .columns = layout->columns, .needs_others = true};
    SB_TRY(sources_list_columns(memory, &request, layout->files, INT64_MAX, &header));
    *own_count = header.own_count;
    *offer = (span_list){header.names.items, header.own_count};
    for (int64_t i = header.own_count; i < header.names.count; i++) {
        bool varies = false;
        SB_TRY(partition_key_varies(layout->files, header.names.items[i], &varies));
        offer->items[offer->count] = header.names.items[i];
        offer->count += varies;
    }
    return SB_OK;
}

static sb_status start_join_layout(arena *memory, const sb_job *job, const join_config *join,
                                   record_layout *layout)
{
    *layout = (record_layout){
        .dialect = &join->dialect, .key_count = 1, .eval_group_key = -1, .split_key = -1};
    SB_TRY(names_add(memory, &layout->columns, join->file_key));
    return paths_expand(memory, job, join->files, &layout->files);
}

/* Assigns to a join the columns that it can supply. Join keys stay with the job's own files. */
static sb_status claim_columns(arena *memory, record_schema *r, int64_t index,
                               const column_origins *c)
{
    SCOPED_ARENA(scratch);
    const join_list *joins = &r->job->data.joins;
    const join_config *join = &joins->items[index - 1];
    const record_layout *layout = &r->layouts[index];
    name_list join_keys = {r->layouts[0].columns.items, joins->count};
    span_list offer = {0};
    column_finder finder;
    int64_t taken = 0;
    int64_t own_count = 0;
    SB_TRY(list_offer(&scratch, join, layout, &offer, &own_count));
    SB_TRY(columns_locate(&scratch, c->columns, offer, &finder));
    for (int64_t i = 0; i < c->columns.count; i++) {
        const char *column = c->columns.items[i];
        if (finder.positions[i] == COLUMN_MISSING || names_hold(join_keys, column)) {
            continue;
        }
        if (c->layouts[i] > 0) {
            return REFUSE("column \"%s\" is in both %s and %s; list each join's columns under take",
                          column, r->layouts[c->layouts[i]].files.items[0], layout->files.items[0]);
        }
        c->layouts[i] = index;
        taken++;
        if (!join->take.items) {
            SB_TRY(names_add(memory, &r->joined_columns, column));
            SB_TRY(finder.positions[i] < own_count ? SB_OK
                                                   : names_add(memory, &r->joined_keys, column));
        }
    }
    bool may_have_fed_history = r->job->data.histories.count > 0 && r->timeline_count == 0;
    return taken || may_have_fed_history
               ? SB_OK
               : REFUSE("%s: the job reads none of its columns; name one in a table or in "
                        "data.dense, or remove the join",
                        layout->files.items[0]);
}

/* `*number` is -1 if there is no column. */
static sb_status add_key(arena *memory, record_layout *layout, const char *column, int64_t *number)
{
    *number = column ? layout->columns.count : -1;
    return column ? names_add(memory, &layout->columns, column) : SB_OK;
}

static sb_status start_own_layout(arena *memory, record_schema *r, bool is_for_scoring)
{
    const data_config *data = &r->job->data;
    record_layout *layout = &r->layouts[0];
    *layout = (record_layout){.dialect = &data->dialect,
                              .label_count = is_for_scoring ? 0 : data_label_count(data),
                              .has_weight = !is_for_scoring && data->weight};
    if (!data_label(data, 0).column) {
        return REFUSE("%s: data.label is missing; name the column to predict", r->job->path);
    }
    for (int64_t j = 0; j < data->joins.count; j++) {
        SB_TRY(names_add(memory, &layout->columns, data->joins.items[j].key));
    }
    if (data->group_by && !is_for_scoring) {
        SB_TRY(names_add(memory, &layout->columns, data->group_by));
    }
    SB_TRY(timelines_add_keys(memory, r, layout));
    SB_TRY(
        add_key(memory, layout, is_for_scoring ? NULL : data->eval_group, &layout->eval_group_key));
    SB_TRY(add_key(memory, layout, is_for_scoring ? NULL : data->split_by, &layout->split_key));
    layout->key_count = layout->columns.count;
    r->label_order = data_label_order(data);
    for (int64_t i = 0; i < data_label_count(data); i++) {
        r->labels[i] = data_label(data, i);
        if (!is_for_scoring) {
            SB_TRY(names_add(memory, &layout->columns, r->labels[i].column));
        }
    }
    return layout->has_weight ? names_add(memory, &layout->columns, data->weight) : SB_OK;
}

static sb_status list_columns(arena *memory, const record_schema *r, column_origins *c)
{
    for (int64_t i = 0; i < r->dense.count; i++) {
        SB_TRY(names_add(memory, &c->columns, r->dense.items[i].config.column));
    }
    for (int64_t i = 0; i < r->input_count; i++) {
        SB_TRY(names_add(memory, &c->columns, input_source(&r->inputs[i])));
    }
    return RESERVE(memory, c->layouts, c->columns.count);
}

/* `numbers` is the layout's `dense` or its `inputs`. */
static sb_status add_to_layout(arena *memory, record_layout *layout, const char *column,
                               size_list *numbers, int64_t number)
{
    SB_TRY(RESERVE(memory, numbers->items, numbers->count + 1));
    numbers->items[numbers->count++] = number;
    return names_add(memory, &layout->columns, column);
}

static sb_status fill_layouts(arena *memory, record_schema *r, const column_origins *c)
{
    for (int64_t i = 0; i < r->dense.count; i++) {
        record_layout *layout = &r->layouts[c->layouts[i]];
        const dense_config *config = &r->dense.items[i].config;
        SB_TRY(add_to_layout(memory, layout, config->column, &layout->dense, i));
        layout->dense_words += dense_words_of(config);
        layout->residual_words += residual_words_of(config);
    }
    for (int64_t i = 0; i < r->input_count; i++) {
        input *in = &r->inputs[i];
        in->layout_index = c->layouts[r->dense.count + i];
        record_layout *layout = &r->layouts[in->layout_index];
        SB_TRY(add_to_layout(memory, layout, input_source(in), &layout->inputs, i));
    }
    return SB_OK;
}

sb_status record_schema_init(arena *memory, const sb_job *job, record_schema_options options,
                             record_schema *r)
{
    SCOPED_ARENA(scratch);
    *r = (record_schema){.job = job,
                         .layout_count = 1 + job->data.joins.count,
                         .weighs_ids = job_weighs_ids(job),
                         .is_first_format = options.is_first_format};
    SB_TRY(dense_columns_list(memory, &job->data, &r->dense));
    SB_TRY(RESERVE(memory, r->layouts, r->layout_count));
    SB_TRY(list_inputs(memory, r));
    SB_TRY(options.makes_histories ? timelines_find(memory, r) : SB_OK);
    SB_TRY(start_own_layout(memory, r, options.is_for_scoring));

    column_origins c = {0};
    SB_TRY(list_columns(&scratch, r, &c));
    for (int64_t index = 1; index < r->layout_count; index++) {
        SB_TRY(
            start_join_layout(memory, job, &job->data.joins.items[index - 1], &r->layouts[index]));
        SB_TRY(claim_columns(memory, r, index, &c));
    }
    SB_TRY(fill_layouts(memory, r, &c));
    SB_TRY(key_sets_find(r));
    return names_add_all(memory, &r->layouts[0].columns, options.kept_columns);
}

/* A column of a joined file itself wins over the key of a folder here. */
static sb_status check_no_joined_column(const record_schema *r, const source *from)
{
    SCOPED_ARENA(scratch);
    column_finder finder;
    SB_TRY(columns_locate(&scratch, r->joined_columns, from->header.names, &finder));
    for (int64_t i = 0; i < r->joined_columns.count; i++) {
        bool is_outranked = finder.positions[i] >= from->header.own_count &&
                            !names_hold(r->joined_keys, r->joined_columns.items[i]);
        if (finder.positions[i] != COLUMN_MISSING && !is_outranked) {
            return REFUSE(
                "%s: column \"%s\" is in a joined file too; list the columns to read from "
                "that under its take",
                from->file->path, r->joined_columns.items[i]);
        }
    }
    return SB_OK;
}

static sb_status check_no_history_column(const record_schema *r, const source *from)
{
    for (int64_t i = 0; r->timeline_count > 0 && i < r->job->data.histories.count; i++) {
        const char *name = r->job->data.histories.items[i].name;
        if (spans_find(from->header.names, span_of(name)) >= 0) {
            return REFUSE("%s: has a column \"%s\", and data.history makes one too; remove either, "
                          "or rename it",
                          from->file->path, name);
        }
    }
    return SB_OK;
}

/* A file to score may lack the labels. */
static sb_status request_layout(arena *memory, const record_schema *r, const record_layout *layout,
                                source_request *request)
{
    int64_t label_count = layout == &r->layouts[0] ? data_label_count(&r->job->data) : 0;
    *request = (source_request){.dialect = layout->dialect,
                                .columns = layout->columns,
                                .trusts_quotes = r->is_first_format};
    for (int64_t i = layout->label_count; i < label_count; i++) {
        SB_TRY(names_add(memory, &request->unneeded, r->labels[i].column));
    }
    return SB_OK;
}

sb_status record_schema_open(arena *memory, const record_schema *r, const record_layout *layout,
                             const char *path, source *from)
{
    source_request request;
    SB_TRY(request_layout(memory, r, layout, &request));
    request.path = path;
    SB_TRY(source_open(memory, &request, from));
    return layout == &r->layouts[0]
               ? status_first(check_no_joined_column(r, from), check_no_history_column(r, from))
               : SB_OK;
}

/* Whether the files can be read, and have the column. */
static bool files_have(const dialect *d, name_list files, const char *column)
{
    return !status_failed(
        sources_require(&(source_request){.dialect = d, .columns = {&column, 1}}, files));
}

/* Refuses a column that groups or splits the rows, if only a joined file has it. */
static sb_status check_not_joined(const record_schema *r, name_list files, const char *key,
                                  const char *column)
{
    const record_layout *own = &r->layouts[0];
    for (const record_layout *l = own + 1; column && l < own + r->layout_count; l++) {
        if (files_have(l->dialect, l->files, column) && !files_have(own->dialect, files, column) &&
            files_have(own->dialect, files, own->columns.items[0])) {
            return REFUSE(
                "%s: data.%s cannot take column \"%s\" from a joined file; add the column "
                "to %s, or name one that it has",
                l->files.items[0], key, column, files.items[0]);
        }
    }
    return SB_OK;
}

static sb_status check_none_joined(const record_schema *r, name_list files)
{
    const data_config *data = &r->job->data;
    SB_TRY(check_not_joined(r, files, "group_by", data->group_by));
    SB_TRY(check_not_joined(r, files, "eval_group", data->eval_group));
    for (int64_t key = r->layouts->timeline_keys.begin; key < r->layouts->timeline_keys.end;
         key++) {
        SB_TRY(check_not_joined(r, files, "history", r->layouts->columns.items[key]));
    }
    return check_not_joined(r, files, "split_by", data->split_by);
}

sb_status record_schema_require(const record_schema *r, const record_layout *layout,
                                name_list files)
{
    SCOPED_ARENA(scratch);
    source_request request;
    SB_TRY(request_layout(&scratch, r, layout, &request));
    sb_status status = files.count > 0 ? sources_require(&request, files) : SB_OK;
    bool may_need_join = status && layout->label_count > 0;
    return may_need_join ? status_first(check_none_joined(r, files), status) : status;
}

sb_status record_schema_find_lists(const record_schema *r, const record_layout *layout,
                                   name_list files, bool *is_list)
{
    SCOPED_ARENA(scratch);
    source_request request;
    SB_TRY(request_layout(&scratch, r, layout, &request));
    return sources_find_lists(&request, files, is_list);
}

static json_t *input_to_json(const input *in)
{
    const table_config *t = in->table;
    json_t *facts = json_pack("[i, I, s%, I, i]", (int)t->ids, (json_int_t)t->table.rows,
                              in->list_separator.data, (size_t)in->list_separator.length,
                              (json_int_t)t->max_bag_size, (int)t->bag_keeps);
    facts = t->weight_separator ? json_push(facts, json_string(t->weight_separator)) : facts;
    if (in->keeps_places) {
        facts = json_push(facts, json_pack("{s:I, s:b}", "key set", (json_int_t)in->key_set,
                                           "spans files", in->spans_files));
    }
    if (in->history_length > 0) {
        facts = json_push(facts, json_pack("{s:I}", "given history's length",
                                           (json_int_t)(in->history ? 0 : in->history_length)));
    }
    return t->missing.count ? json_push(facts, json_of_names(t->missing.items, t->missing.count))
                            : facts;
}

/* A new field of the data section is included unless it is listed here. For a run of format 1 the
 * result is what it was then, so that its cache entries keep their names, and are replaced instead
 * of left behind. */
json_t *record_schema_to_json(const record_schema *r)
{
    static const char *const fields_without_effect[] = {
        "train",          "eval",        "eval_fraction", "test",
        "test_fraction",  "fractions",   "folder",        "join",
        "cache",          "standardize", "dense_pieces",  "max_bad_rows",
        "max_vocabulary", "eval_top",    "history",       "earlier"};
    const record_layout *layout = &r->layouts[0];
    json_t *job = job_to_json(r->job);
    json_t *data = json_incref(json_object_get(job, "data"));
    json_decref(job);
    for (int i = 0; i < COUNT_OF(fields_without_effect); i++) {
        json_object_del(data, fields_without_effect[i]);
    }
    if (r->job->data.zero_fraction == FRACTION_KEPT) {
        json_object_del(data, "zero_fraction");
    }
    data = r->is_first_format ? data : json_put(data, "checks_quotes", json_true());
    if (layout->residual_words > 0) {
        data = json_put(data, "residuals", json_integer(layout->residual_words));
    }
    json_t *inputs = json_array();
    for (int64_t i = 0; i < layout->inputs.count; i++) {
        inputs = json_push(inputs, input_to_json(&r->inputs[layout->inputs.items[i]]));
    }
    return json_pack("{s:o, s:o, s:I, s:o, s:o}", "data", data, "columns",
                     json_of_names(layout->columns.items, layout->columns.count), "keys",
                     (json_int_t)layout->key_count, "inputs", inputs, "joined",
                     json_of_names(r->joined_columns.items, r->joined_columns.count));
}
