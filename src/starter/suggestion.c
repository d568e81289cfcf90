/* Suggests a job for some data files: finds their columns, reads an excerpt, assigns their roles,
 * and writes the job. */
#include <shardbag/suggestion.h>

#include "base/handle.h"
#include "base/stop.h"
#include "base/writer.h"
#include "job/document_json.h"
#include "job/emit.h"
#include "job/labels.h"
#include "source/columns.h"
#include "source/paths.h"
#include "starter/data_section.h"
#include "starter/excerpt_reader.h"
#include "starter/histories.h"
#include "starter/job_text.h"
#include "starter/label_advice.h"
#include "starter/quoting.h"
#include "starter/roles.h"
#include "starter/table_section.h"
#include "starter/time_columns.h"
#include "starter/usable_columns.h"

struct sb_suggestion {
    arena memory;
    span text;
    const char *json;
};

static bool starts_with(const char *setting, const char *start)
{
    return strncmp(setting, start, strlen(start)) == 0;
}

/* The caller may set the job keys under data, except those that the suggestion decides itself. */
static bool is_allowed(const char *setting)
{
    static const char *const own_fields[] = {"data.train", "data.dense=", "data.join",
                                             "data.folder", "data.list_separator"};
    for (int i = 0; i < COUNT_OF(own_fields); i++) {
        if (starts_with(setting, own_fields[i])) {
            return false;
        }
    }
    return starts_with(setting, "data.");
}

static sb_status check_options(const sb_suggestion_options *options)
{
    if (!options->data) {
        return REFUSE("a suggestion needs a data file");
    }
    SB_TRY(require_texts(options->more_data, options->more_data_count, "more_data"));
    SB_TRY(require_texts(options->more_labels, options->more_label_count, "more_labels"));
    SB_TRY(require_texts(options->settings, options->setting_count, "settings"));
    if (!options->history_user != !options->history_item) {
        return REFUSE("--history needs two columns: the user's, and then the item's");
    }
    for (int64_t i = 0; i < options->setting_count; i++) {
        if (starts_with(options->settings[i], "data.history")) {
            return REFUSE("--set %s: give init --history USER,ITEM, and change the rest in the job "
                          "that it prints",
                          options->settings[i]);
        }
        if (!is_allowed(options->settings[i])) {
            return REFUSE("--set %s: init takes keys of data that say how to read the file; change "
                          "this one in the job that it prints",
                          options->settings[i]);
        }
    }
    return options->more_label_count < SB_MAX_LABELS
               ? SB_OK
               : REFUSE("a job may have %d labels at most", SB_MAX_LABELS);
}

/* A job with the one table that it must have. Its labels are maps, so that settings reach them. */
static bool write_minimal_job(FILE *to, const void *subject)
{
    const name_list *names = subject;
    json_t *labels = json_array();
    for (int64_t i = 0; i < names->count; i++) {
        labels = json_push(labels, json_pack("{s:s}", "name", names->items[i]));
    }
    return yaml_write_value(to, json_pack("{s:{s:o}, s:[{s:s, s:i}]}", "data", "label", labels,
                                          "tables", "name", "t", "dim", 1));
}

static sb_status parse_settings(arena *memory, name_list labels, name_list settings,
                                const sb_job **job)
{
    sb_job_options options = {sizeof options, .settings = settings.items,
                              .setting_count = settings.count};
    span text;
    SB_TRY(write_to_text(memory, write_minimal_job, &labels, &text));
    return job_parse(memory, "--set", text, &options, job);
}

static sb_status list_labels(arena *memory, const sb_suggestion_options *options, name_list *names)
{
    SB_TRY(names_with_first(memory, options->label ? options->label : "label", options->more_labels,
                            options->more_label_count, names));
    for (int64_t i = 0; i < names->count; i++) {
        const char *name = names->items[i];
        if (!name[0] || !json_is_utf8(name) || names_hold((name_list){names->items, i}, name)) {
            return REFUSE("each label needs a name of its own, in UTF-8 text");
        }
    }
    return SB_OK;
}

static bool sets_key(const sb_suggestion_options *options, const char *key_and_sign)
{
    bool does = false;
    for (int64_t i = 0; i < options->setting_count; i++) {
        does |= starts_with(options->settings[i], key_and_sign);
    }
    return does;
}

/* The caller's settings, over a choice of init's that they may replace. A split_by is valid only
 * with an eval_fraction, which is not chosen until the rows are counted. */
static sb_status start_job(arena *memory, const sb_suggestion_options *options, sb_job *job)
{
    const sb_job *stated = NULL;
    name_list labels;
    name_list settings;
    bool lends_fraction = sets_key(options, "data.split_by=") &&
                          !sets_key(options, "data.eval_fraction=") &&
                          !sets_key(options, "data.eval=");
    SB_TRY(names_with_first(memory, "data.dense_transform=quantile", options->settings,
                            options->setting_count, &settings));
    SB_TRY(lends_fraction ? names_add(memory, &settings, "data.eval_fraction=0.1") : SB_OK);
    SB_TRY(list_labels(memory, options, &labels));
    SB_TRY(parse_settings(memory, labels, settings, &stated));
    if (stated->data.labels.count == 0) {
        return REFUSE("--set data.label: names no column to predict");
    }
    *job = *stated;
    job->data.eval_fraction = lends_fraction ? 0 : job->data.eval_fraction;
    job->data.missing = job->data.lists = (name_list){0}; /* they will grow in this arena */
    SB_TRY(names_add_all(memory, &job->data.missing, stated->data.missing));
    return names_add_all(memory, &job->data.lists, stated->data.lists);
}

/* Also sets what the excerpt shows of how the files are written, and their paths. */
static sb_status draw_excerpt(arena *memory, const sb_suggestion_options *options,
                              data_config *data, data_excerpt *excerpt, name_list *unusable)
{
    name_list train;
    name_list files;
    usable_columns columns = {0};
    excerpt->path = options->data;
    SB_TRY(names_with_first(memory, options->data, options->more_data, options->more_data_count,
                            &train));
    SB_TRY(paths_expand_given(memory, train, NULL, &files));
    SB_TRY(usable_columns_find(memory, files, data, &columns));
    SB_TRY(excerpt_read(memory, files, columns.names, data, excerpt));
    excerpt->leading = columns.leading;
    *unusable = columns.unusable;
    for (int64_t i = 0; options->on_warning && i < columns.warnings.count; i++) {
        options->on_warning(columns.warnings.items[i], options->user);
    }
    if (data->split_by && !names_hold(columns.names, data->split_by)) {
        return REFUSE("%s: there is no column \"%s\", which data.split_by names", excerpt->path,
                      data->split_by);
    }
    if (data->date_order == ORDER_UNSTATED) {
        data->date_order = time_columns_show_order(excerpt);
    }
    return data_section_set_files(memory, excerpt, train, data);
}

static data_facts facts_of(const evidence *e, const sb_suggestion_options *options,
                           const data_config *data)
{
    const data_excerpt *x = e->excerpt;
    data_facts facts = {.rows = x->total_rows,
                        .excerpt_rows = x->rows,
                        .has_eval = data_has_eval(data),
                        .loss = data_label(data, 0).loss,
                        .label_grades = e->labels[0].grades,
                        .has_attention = options->attention,
                        .has_experts = options->experts};
    for (const role *r = e->roles; r < e->roles + x->column_count; r++) {
        facts.dense_count += r->is_dense;
        facts.table_count += role_table_count(r);
    }
    return facts;
}

/* The message is `kind`, the name in quotes, `joint` and the remark. */
static sb_status warn(const evidence *e, const sb_suggestion_options *options, const char *kind,
                      const char *name, const char *joint, const char *remark)
{
    const char *message = NULL;
    SB_TRY(quote_text(e->memory, span_of(name), &name));
    SB_TRY(arena_print(e->memory, &message, "%s %s %s%s", kind, name, joint, remark));
    if (options->on_warning) {
        options->on_warning(message, options->user);
    }
    return SB_OK;
}

static sb_status give_warnings(const evidence *e, const sb_suggestion_options *options)
{
    for (const excerpt_label *l = e->labels; l < e->labels + e->excerpt->label_count; l++) {
        SB_TRY(l->doubt ? warn(e, options, "label", l->name, "", l->doubt) : SB_OK);
    }
    for (const role *r = e->roles; r < e->roles + e->excerpt->column_count; r++) {
        const char *joint = r->kind == KIND_LEFT_OUT ? "is left out: it " : "";
        SB_TRY(r->is_warning ? warn(e, options, "column", r->column->name, joint, r->remark)
                             : SB_OK);
    }
    return SB_OK;
}

/* The job cannot tell whether a logistic loss was stated, but the settings can. */
static sb_status judge_labels(evidence *e, const sb_suggestion_options *options, data_config *data)
{
    excerpt_label *labels = NULL;
    SB_TRY(RESERVE(e->memory, labels, data->labels.count));
    for (int64_t i = 0; i < data->labels.count; i++) {
        const char *by_name = NULL;
        const char *by_position = NULL;
        SB_TRY(arena_print(e->memory, &by_name, "data.label.%s.loss=", data_label(data, i).name));
        SB_TRY(arena_print(e->memory, &by_position, "data.label.%" PRId64 ".loss=", i));
        labels[i].has_stated_loss = loss_is_of_amount(data_label(data, i).loss) ||
                                    sets_key(options, by_name) || sets_key(options, by_position);
    }
    e->labels = labels;
    SB_TRY(outcomes_read(e->memory, e->excerpt, data, labels));
    return labels_advise(e->memory, e->excerpt, data, labels);
}

static sb_status judge_inputs(evidence *e, const sb_suggestion_options *options, data_config *data,
                              role **event)
{
    SB_TRY(roles_assign(e, event));
    if (options->history_user) {
        SB_TRY(histories_derive(e, options->history_user, options->history_item, *event, data));
    }
    return !options->attention || histories_exist(e)
               ? SB_OK
               : REFUSE("%s: --attention needs a history, and no column is a list of another's "
                        "ids; to make one from a log, give init --history USER,ITEM",
                        e->excerpt->path);
}

static sb_status judge_excerpt(evidence *e, const sb_suggestion_options *options, data_config *data,
                               data_facts *facts)
{
    role *event = NULL;
    SB_TRY(judge_labels(e, options, data));
    SB_TRY(judge_inputs(e, options, data, &event));
    *facts = facts_of(e, options, data);
    SB_TRY(data_section_set_missing(e, data));
    SB_TRY(data_section_set_columns(e, data));
    data_section_set_split(e->excerpt, event, data);
    if (!sets_key(options, "data.fractions=")) {
        data_section_set_fractions(e->excerpt, data);
    }
    SB_TRY(give_warnings(e, options));
    return facts->table_count > 0
               ? SB_OK
               : REFUSE("%s: has nothing to learn from: every column but the label is empty, "
                        "constant, a row id or left out with a warning",
                        e->excerpt->path);
}

static sb_status write_json(sb_suggestion *made)
{
    SCOPED_ARENA(scratch);
    tree_node root;
    SB_TRY(document_parse(&scratch, "the suggested job", made->text, &root));
    json_t *fields = document_to_json(&root);
    SB_TRY(json_own(&scratch, fields));
    span text;
    SB_TRY(json_print(&scratch, fields, 0, &text));
    return span_copy(&made->memory, text, &made->json);
}

static sb_status suggest(const sb_suggestion_options *given, sb_suggestion *made)
{
    SCOPED_ARENA(scratch);
    sb_suggestion_options options;
    SB_TRY(STRUCT_IMPORT(&options, given));
    SB_TRY(check_options(&options));
    STOP_SCOPE(options.should_stop, options.user);
    sb_job job;
    const sb_job *defaults = NULL;
    SB_TRY(job_parse(&scratch, "the defaults", span_of("tables: [{name: t, dim: 1}]"), NULL,
                     &defaults));
    SB_TRY(start_job(&scratch, &options, &job));

    data_excerpt excerpt;
    evidence e = {.memory = &scratch, .excerpt = &excerpt};
    suggested_job suggested = {.evidence = &e};
    SB_TRY(draw_excerpt(&scratch, &options, &job.data, &excerpt, &suggested.unusable));
    SB_TRY(judge_excerpt(&e, &options, &job.data, &suggested.facts));
    SB_TRY(data_section_fields(&scratch, &job, defaults, &suggested.data));
    SB_TRY(job_text_write(&made->memory, &suggested, &made->text));
    return write_json(made);
}

sb_status sb_suggestion_create(const sb_suggestion_options *options, sb_suggestion **suggestion)
{
    SB_TRY(HANDLE_NEW(*suggestion));
    sb_status status = suggest(options, *suggestion);
    if (status) {
        sb_suggestion_destroy(*suggestion);
        *suggestion = NULL;
    }
    return status;
}

const char *sb_suggestion_text(const sb_suggestion *suggestion)
{
    return suggestion->text.data;
}

const char *sb_suggestion_json(const sb_suggestion *suggestion)
{
    return suggestion->json;
}

void sb_suggestion_destroy(sb_suggestion *suggestion)
{
    handle_free(suggestion);
}
