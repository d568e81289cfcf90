/* From a file and a label to a job: find the columns, sample them, and settle the data section. */
#include <shardbag/suggestion.h>

#include "core/handle.h"
#include "job/keys.h"
#include "job/labels.h"
#include "source/paths.h"
#include "starter/advice.h"

/* The AUC of a few thousand rows is too noisy to stop by, so a small file holds out more. */
enum { MIN_ROWS_TO_HOLD_OUT = 20, SMALL_FILE_ROWS = 50000 };

struct sb_suggestion {
    arena memory;
    span text;
};

typedef struct adviser {
    arena *memory;
    sb_job job; /* of nothing but the caller's settings, and what the file's format adds */
    const char
        *given_path; /* which may be a pattern or a folder; the sample is of its first file */
    file_sample sample;
    role *roles;
    advice advice;
} adviser;

static sb_status parse_settings(arena *memory, const sb_job_options *options, const sb_job **job)
{
    static const char *const own_keys[] = {"data.train", "data.label=", "data.dense=",
                                           "data.join",  "data.folder", "data.list_separator"};
    for (int64_t i = 0; options && i < options->setting_count; i++) {
        const char *setting = options->settings[i];
        bool is_allowed = strncmp(setting, "data.", strlen("data.")) == 0;
        for (int k = 0; k < COUNT_OF(own_keys); k++) {
            is_allowed &= strncmp(setting, own_keys[k], strlen(own_keys[k])) != 0;
        }
        if (!is_allowed) {
            return REFUSE("--set %s: init takes keys of data that say how to read the file; change "
                          "this one in the job that it prints",
                          setting);
        }
    }
    return job_parse(memory, "--set", span_of("tables: [{name: t, dim: 1}]"), options, job);
}

/* Criteo's files have no header, and their label is the first cell whatever it is called. */
static sb_status open_file(arena *memory, adviser *a, source *from)
{
    data_config *data = &a->job.data;
    source_request request = {
        a->sample.path, &data->dialect, {&data->labels.items->column, 1}, .needs_others = true};
    sb_status miss = source_open(memory, &request, from);
    if (!miss || data->dialect.format != FORMAT_CSV || data->dialect.columns.count > 0) {
        return miss;
    }
    data->dialect.format = FORMAT_CRITEO;
    *data->labels.items = plain_label(CRITEO_COLUMNS[0]);
    sb_status other = source_open(memory, &request, from);
    bool is_criteo = !other && from->header.is_implied;
    sb_status_free(status_first(other, is_criteo ? miss : SB_OK));
    return is_criteo ? SB_OK : miss;
}

static bool has_other_use(const data_config *data, span name)
{
    return data->weight && span_equals_folded(name, span_of(data->weight));
}

static sb_status add_name(adviser *a, span_list names, int64_t position, const int64_t *uses)
{
    const char *name = NULL;
    span given = names.items[position];
    SB_TRY(arena_print(a->memory, &name, "%.*s", (int)given.length, given.data));
    const char *fault = given.length == 0     ? "has no name"
                        : !json_is_utf8(name) ? "has a name that is not UTF-8"
                        : *uses > 1           ? "has the same name as another"
                                              : NULL;
    if (!fault) {
        return has_other_use(&a->job.data, given) ? SB_OK
                                                  : names_add(a->memory, &a->sample.names, name);
    }
    SB_TRY(arena_print(a->memory, &name, "column %" PRId64 ", which %s", position + 1, fault));
    return names_add(a->memory, &a->advice.unusable, name);
}

static sb_status list_names(adviser *a)
{
    source from;
    SCOPED_ARENA(scratch);
    SB_TRY(open_file(&scratch, a, &from));
    span_list names = from.header.names;
    dictionary seen = {0};
    int64_t *uses = NULL;
    SB_TRY(RESERVE(&scratch, uses, names.count));
    for (int64_t i = 0, number = 0; i < names.count; i++) {
        SB_TRY(dictionary_add(&scratch, &seen, names.items[i], &number));
        uses[number]++;
    }
    if (names.count > MAX_LIST_ITEMS) {
        return REFUSE("%s: has more than the %d columns that a job may read", a->sample.path,
                      MAX_LIST_ITEMS);
    }
    SB_TRY(names_add(a->memory, &a->sample.names, a->job.data.labels.items->column));
    for (int64_t i = 0; i < names.count; i++) {
        SB_TRY(i == from.header.positions[0]
                   ? SB_OK
                   : add_name(a, names, i, &uses[dictionary_find(&seen, names.items[i])]));
    }
    return SB_OK;
}

static sb_status read_sample(adviser *a)
{
    file_sample *s = &a->sample;
    bool has_lists = false;
    SB_TRY(sample_read(a->memory, s));
    for (column_sample *c = s->columns + 1; c < s->columns + s->names.count; c++) {
        const char *separator = role_list_separator(c);
        c->separator = separator ? span_of(separator) : c->separator;
        has_lists |= separator != NULL;
    }
    return has_lists ? sample_read(a->memory, s) : SB_OK;
}

/* A job needs a table, so with none the dense column of the fewest values gets one. */
static sb_status assign_roles(adviser *a)
{
    const file_sample *s = &a->sample;
    int64_t fewest = 0;
    bool has_table = false;
    SB_TRY(RESERVE(a->memory, a->roles, s->names.count));
    for (int64_t i = 1; i < s->names.count; i++) {
        a->roles[i] = role_of(s, &s->columns[i]);
        has_table |= a->roles[i].has_table;
        if (a->roles[i].is_dense &&
            (!fewest || s->columns[i].distinct.count < s->columns[fewest].distinct.count)) {
            fewest = i;
        }
    }
    a->roles[fewest].has_table |= !has_table;
    return has_table || fewest ? SB_OK
                               : REFUSE("%s: has nothing to learn from: every column but the label "
                                        "is empty, constant or a row id",
                                        s->path);
}

/* Of two numbers the greater is taken for the positive label, and of two words the rarer. */
static sb_status settle_labels(adviser *a)
{
    const file_sample *s = &a->sample;
    label_rule *label = &a->job.data.label_rule;
    const char *words[2] = {NULL};
    double numbers[2] = {0};
    bool are_numbers = true;
    bool are_usable = s->labels.count == 2 && isnan(label->threshold) &&
                      label->positive.count + label->negative.count == 0;
    for (int64_t i = 0; are_usable && i < 2; i++) {
        span word = dictionary_word(&s->labels, i);
        SB_TRY(arena_print(a->memory, &words[i], "%.*s", (int)word.length, word.data));
        are_usable =
            word.length > 0 &&
            !value_is_among(word, (name_list){(const char **)MISSING_MARKS, MISSING_MARK_COUNT}) &&
            json_is_utf8(words[i]);
        are_numbers &= span_to_double(word, '.', &numbers[i]);
    }
    if (!s->label_fault[0] || (!are_usable && s->bad_labels <= a->job.data.max_bad_rows)) {
        return SB_OK;
    }
    if (!are_usable) {
        return REFUSE("%s (with --set)", s->label_fault);
    }
    int positive = are_numbers ? numbers[1] > numbers[0] : s->label_counts[1] < s->label_counts[0];
    a->advice.guessed_labels = true;
    SB_TRY(names_add(a->memory, &label->positive, words[positive]));
    return names_add(a->memory, &label->negative, words[1 - positive]);
}

/* Training would refuse the same. */
static sb_status check_decimal_marks(const adviser *a)
{
    const file_sample *s = &a->sample;
    tally sum = s->columns[0].marks;
    for (int64_t i = 1; i < s->names.count; i++) {
        if (a->roles[i].is_dense) {
            tally_add(&sum, &s->columns[i].marks, 0);
        }
    }
    return (s->is_whole ? tally_check_whole : tally_check)(&sum, s->path, &a->job.data, 0);
}

static sb_status settle_dense(adviser *a)
{
    data_config *data = &a->job.data;
    const file_sample *s = &a->sample;
    bool is_marked[MISSING_MARK_COUNT] = {0};
    SB_TRY(data->dialect.format == FORMAT_CRITEO ? RESERVE(a->memory, data->dense.items, 0)
                                                 : SB_OK);
    for (int64_t i = 1; i < s->names.count; i++) {
        SB_TRY(a->roles[i].is_dense ? names_add(a->memory, &data->dense, s->names.items[i])
                                    : SB_OK);
        for (int k = 0; a->roles[i].is_dense && k < MISSING_MARK_COUNT; k++) {
            is_marked[k] |= s->columns[i].missing_counts[k] > 0;
        }
    }
    name_list stated = data->missing;
    data->missing = (name_list){0};
    for (int64_t i = 0; i < stated.count; i++) {
        SB_TRY(names_add(a->memory, &data->missing, stated.items[i]));
    }
    for (int k = 0; k < MISSING_MARK_COUNT; k++) {
        SB_TRY(is_marked[k] ? names_add(a->memory, &data->missing, MISSING_MARKS[k]) : SB_OK);
    }
    data->standardize = data->dense.count > 0;
    return SB_OK;
}

/* The job may be saved anywhere, so its paths start at the root. */
static sb_status add_path(arena *memory, const char *path, name_list *paths)
{
    const char *folder = "";
    SB_TRY(path[0] == '/' ? SB_OK : path_resolve(memory, ".", &folder));
    SB_TRY(path_join(memory, folder, path, &path));
    return json_is_utf8(path) ? names_add(memory, paths, path)
                              : REFUSE("%s: the path is not UTF-8 text, as a job must be", path);
}

static sb_status root_paths(arena *memory, name_list *paths)
{
    name_list given = *paths;
    *paths = (name_list){0};
    for (int64_t i = 0; i < given.count; i++) {
        SB_TRY(add_path(memory, given.items[i], paths));
    }
    return SB_OK;
}

static sb_status settle_files(adviser *a)
{
    data_config *data = &a->job.data;
    SB_TRY(root_paths(a->memory, &data->eval));
    SB_TRY(root_paths(a->memory, &data->test));
    if (!data_has_eval(data) && a->sample.rows >= MIN_ROWS_TO_HOLD_OUT) {
        data->eval_fraction = !a->sample.is_whole                ? 0.02
                              : a->sample.rows < SMALL_FILE_ROWS ? 0.2
                                                                 : 0.1;
    }
    return add_path(a->memory, a->given_path, &data->train);
}

/* Its keys that are not at their defaults. */
static sb_status describe_data(adviser *a)
{
    const sb_job *plain = NULL;
    SB_TRY(parse_settings(a->memory, NULL, &plain));
    json_t *both = json_pack("[o, o]", job_to_json(&a->job), job_to_json(plain));
    SB_TRY(json_own(a->memory, both));
    a->advice.data = json_object_get(json_array_get(both, 0), "data");
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(json_array_get(both, 1), "data"), key, value) {
        if (json_equal(value, json_object_get(a->advice.data, key))) {
            json_object_del(a->advice.data, key);
        }
    }
    return SB_OK;
}

static sb_status suggest(const sb_suggestion_options *given, sb_suggestion *made)
{
    SCOPED_ARENA(scratch);
    sb_suggestion_options options;
    const sb_job *stated = NULL;
    SB_TRY(STRUCT_IMPORT(&options, given));
    if (!options.data || (options.label && !json_is_utf8(options.label))) {
        return REFUSE("a suggestion needs a data file, and a label whose name is UTF-8 text");
    }
    SB_TRY(parse_settings(&scratch,
                          &(sb_job_options){sizeof(sb_job_options), options.settings,
                                            .setting_count = options.setting_count},
                          &stated));
    adviser a = {&scratch, *stated, .given_path = options.data};
    name_list files;
    label_config label = plain_label(options.label ? options.label : "label");
    a.job.data.labels = (label_list){&label, 1};
    a.sample.config = &a.job.data;
    SB_TRY(paths_expand(&scratch, stated, (name_list){&options.data, 1}, &files));
    a.sample.path = files.items[0];
    SB_TRY(list_names(&a));
    SB_TRY(read_sample(&a));
    SB_TRY(settle_labels(&a));
    SB_TRY(assign_roles(&a));
    SB_TRY(check_decimal_marks(&a));
    SB_TRY(settle_dense(&a));
    SB_TRY(settle_files(&a));
    SB_TRY(describe_data(&a));
    a.advice.sample = &a.sample;
    a.advice.roles = a.roles;
    return advice_write(&made->memory, &a.advice, &made->text);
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

void sb_suggestion_destroy(sb_suggestion *suggestion)
{
    handle_free(suggestion);
}
