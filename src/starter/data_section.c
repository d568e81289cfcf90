/* Fills in the data section of a suggested job from a sample. The user's settings are kept. */
#include "starter/data_section.h"

#include "job/dense.h"
#include "job/fields.h"

enum { MIN_ROWS_TO_HOLD_OUT = 20, SMALL_FILE_ROWS = 50000 };

/* Sets `words` if the sample has exactly two label values, and both are valid text in a job. */
static sb_status find_two_labels(arena *memory, const file_sample *s, const char *words[2])
{
    const name_list missing = {(const char **)MISSING_MARKS, MISSING_MARK_COUNT};
    const char *found[2] = {NULL};
    if (s->labels.count != 2) {
        return SB_OK;
    }
    for (int i = 0; i < 2; i++) {
        span word = dictionary_word(&s->labels, i);
        SB_TRY(arena_print(memory, &found[i], "%.*s", (int)word.length, word.data));
        if (word.length == 0 || value_is_among(word, missing) || !json_is_utf8(found[i])) {
            return SB_OK;
        }
    }
    memcpy(words, found, sizeof found);
    return SB_OK;
}

/* Of two numbers the greater is taken for the positive label, and of two words the rarer. */
static int guess_positive(const file_sample *s)
{
    double first = 0;
    double second = 0;
    bool are_numbers = span_to_double(dictionary_word(&s->labels, 0), '.', &first) &&
                       span_to_double(dictionary_word(&s->labels, 1), '.', &second);
    return are_numbers ? second > first : s->label_counts[1] < s->label_counts[0];
}

sb_status data_section_set_labels(arena *memory, const file_sample *s, data_config *data,
                                  bool *is_guess)
{
    label_rule *rule = &data->label_rule;
    bool is_stated = !isnan(rule->threshold) || rule->positive.count + rule->negative.count > 0;
    const char *words[2] = {NULL};
    if (s->bad_labels > 0 && !is_stated) {
        SB_TRY(find_two_labels(memory, s, words));
    }
    *is_guess = words[0] != NULL;
    if (!*is_guess) {
        return s->bad_labels > data->max_bad_rows ? REFUSE("%s (with --set)", s->label_fault)
                                                  : SB_OK;
    }
    int positive = guess_positive(s);
    SB_TRY(names_add(memory, &rule->positive, words[positive]));
    return names_add(memory, &rule->negative, words[1 - positive]);
}

/* Refuses mixed or ambiguous decimal marks in the label and dense columns, as training would. */
static sb_status check_decimal_marks(const file_sample *s, const role *roles,
                                     const data_config *data)
{
    parse_stats sum = s->columns[0].marks;
    for (int64_t i = 1; i < s->names.count; i++) {
        if (roles[i].is_dense) {
            parse_stats_add(&sum, &s->columns[i].marks, 0);
        }
    }
    return s->is_whole ? parse_stats_check_whole(&sum, s->path, data, 0)
                       : parse_stats_check(&sum, s->path, data, 0);
}

static bool dense_columns_hold(const file_sample *s, const role *roles, int missing_mark)
{
    bool hold = false;
    for (int64_t i = 1; i < s->names.count; i++) {
        hold |= roles[i].is_dense && s->columns[i].missing_counts[missing_mark] > 0;
    }
    return hold;
}

static sb_status add_missing_marks(arena *memory, const file_sample *s, const role *roles,
                                   name_list *missing)
{
    name_list stated = *missing;
    *missing = (name_list){0};
    SB_TRY(names_add_all(memory, missing, stated));
    for (int mark = 0; mark < MISSING_MARK_COUNT; mark++) {
        if (dense_columns_hold(s, roles, mark)) {
            SB_TRY(names_add(memory, missing, MISSING_MARKS[mark]));
        }
    }
    return SB_OK;
}

sb_status data_section_set_dense(arena *memory, const file_sample *s, const role *roles,
                                 data_config *data)
{
    SB_TRY(check_decimal_marks(s, roles, data));
    if (data->dialect.format == FORMAT_CRITEO) { /* a NULL list would default to I1 to I13 */
        SB_TRY(RESERVE(memory, data->dense.items, 0));
    }
    for (int64_t i = 1; i < s->names.count; i++) {
        if (roles[i].is_dense) {
            SB_TRY(RESERVE(memory, data->dense.items, data->dense.count + 1));
            data->dense.items[data->dense.count++] = plain_dense(s->names.items[i]);
        }
    }
    data->standardize = data->dense.count > 0;
    return add_missing_marks(memory, s, roles, &data->missing);
}

/* The job may be saved anywhere, so its paths are made absolute. */
static sb_status set_absolute_paths(arena *memory, name_list given, name_list *paths)
{
    *paths = (name_list){0};
    for (int64_t i = 0; i < given.count; i++) {
        const char *folder = "";
        const char *path = NULL;
        if (given.items[i][0] != '/') {
            SB_TRY(path_resolve(memory, ".", &folder));
        }
        SB_TRY(path_join(memory, folder, given.items[i], &path));
        if (!json_is_utf8(path)) {
            return REFUSE("%s: the path is not UTF-8 text, as a job must be", path);
        }
        SB_TRY(names_add(memory, paths, path));
    }
    return SB_OK;
}

/* The AUC of a few thousand rows is too noisy to stop by, so a small file holds out more. */
static double eval_fraction_for(const file_sample *s)
{
    if (!s->is_whole) {
        return 0.02;
    }
    return s->rows < SMALL_FILE_ROWS ? 0.2 : 0.1;
}

sb_status data_section_set_files(arena *memory, const file_sample *s, const char *train,
                                 data_config *data)
{
    SB_TRY(set_absolute_paths(memory, data->eval, &data->eval));
    SB_TRY(set_absolute_paths(memory, data->test, &data->test));
    if (!data_has_eval(data) && s->rows >= MIN_ROWS_TO_HOLD_OUT) {
        data->eval_fraction = eval_fraction_for(s);
    }
    return set_absolute_paths(memory, (name_list){&train, 1}, &data->train);
}

sb_status data_section_fields(arena *memory, const sb_job *job, const sb_job *defaults,
                              json_t **fields)
{
    json_t *of_job = job_to_json(job);
    SB_TRY(json_own(memory, of_job));
    json_t *of_defaults = job_to_json(defaults);
    SB_TRY(json_own(memory, of_defaults));
    *fields = json_object_get(of_job, "data");
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach (json_object_get(of_defaults, "data"), name, value) {
        if (json_equal(value, json_object_get(*fields, name))) {
            json_object_del(*fields, name);
        }
    }
    return SB_OK;
}
