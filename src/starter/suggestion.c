/* Suggests a job for a data file: finds its columns, samples them, assigns their roles, and writes
 * the job. */
#include <shardbag/suggestion.h>

#include "base/handle.h"
#include "job/labels.h"
#include "source/paths.h"
#include "starter/data_section.h"
#include "starter/job_text.h"
#include "starter/usable_columns.h"

struct sb_suggestion {
    arena memory;
    span text;
};

/* The caller may set the job keys under data, except those that the suggestion decides itself. */
static bool is_allowed(const char *setting)
{
    static const char *const own_fields[] = {"data.train", "data.label=", "data.dense=",
                                             "data.join",  "data.folder", "data.list_separator"};
    for (int i = 0; i < COUNT_OF(own_fields); i++) {
        if (strncmp(setting, own_fields[i], strlen(own_fields[i])) == 0) {
            return false;
        }
    }
    return strncmp(setting, "data.", strlen("data.")) == 0;
}

static sb_status check_options(const sb_suggestion_options *options)
{
    if (!options->data || (options->label && !json_is_utf8(options->label))) {
        return REFUSE("a suggestion needs a data file, and a label whose name is UTF-8 text");
    }
    SB_TRY(require_texts(options->settings, options->setting_count, "settings"));
    for (int64_t i = 0; i < options->setting_count; i++) {
        if (!is_allowed(options->settings[i])) {
            return REFUSE("--set %s: init takes keys of data that say how to read the file; change "
                          "this one in the job that it prints",
                          options->settings[i]);
        }
    }
    return SB_OK;
}

/* Applies the settings to a minimal job, with the one table that a job must have. */
static sb_status parse_settings(arena *memory, const char *const *settings, int64_t count,
                                const sb_job **job)
{
    sb_job_options options = {sizeof options, .settings = settings, .setting_count = count};
    return job_parse(memory, "--set", span_of("tables: [{name: t, dim: 1}]"), &options, job);
}

/* Fills in `job`, which so far has the caller's settings and the label. If `train` names several
 * files, only the first is sampled. */
static sb_status complete_job(arena *memory, sb_job *job, const char *train, file_sample *sample,
                              suggested_job *made)
{
    data_config *data = &job->data;
    name_list files;
    usable_columns columns = {0};
    role *roles = NULL;
    SB_TRY(paths_expand(memory, job, (name_list){&train, 1}, &files));
    SB_TRY(usable_columns_find(memory, files.items[0], data, &columns));
    SB_TRY(sample_create(memory, files.items[0], data, columns.names, sample));
    SB_TRY(roles_find_lists(sample) ? sample_read(memory, sample) : SB_OK);
    SB_TRY(data_section_set_labels(memory, sample, data, &made->guessed_labels));
    SB_TRY(roles_assign(memory, sample, &roles));
    SB_TRY(data_section_set_dense(memory, sample, roles, data));
    SB_TRY(data_section_set_files(memory, sample, train, data));
    made->sample = sample;
    made->roles = roles;
    made->unusable = columns.unusable;
    return SB_OK;
}

static sb_status suggest(const sb_suggestion_options *given, sb_suggestion *made)
{
    SCOPED_ARENA(scratch);
    sb_suggestion_options options;
    SB_TRY(STRUCT_IMPORT(&options, given));
    SB_TRY(check_options(&options));
    const sb_job *defaults = NULL;
    const sb_job *stated = NULL;
    SB_TRY(parse_settings(&scratch, NULL, 0, &defaults));
    SB_TRY(parse_settings(&scratch, options.settings, options.setting_count, &stated));

    sb_job job = *stated;
    label_config label = plain_label(options.label ? options.label : "label");
    job.data.labels = (label_list){&label, 1};
    file_sample sample;
    suggested_job suggested = {0};
    SB_TRY(complete_job(&scratch, &job, options.data, &sample, &suggested));
    SB_TRY(data_section_fields(&scratch, &job, defaults, &suggested.data));
    return job_text_write(&made->memory, &suggested, &made->text);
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
