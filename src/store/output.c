/* Lists the files that an output would replace, and compares them with those that are needed. Most
 * outputs replace nothing, and then no other file is looked at. */
#include "store/output.h"

#include "base/numbers.h"
#include "format/safetensors.h"
#include "source/paths.h"
#include "store/export/export_files.h"
#include "store/run_files.h"

static sb_status refuse_output(const output *o, const char *role, const char *path)
{
    return REFUSE("%s: the output would replace %s, %s; choose another place", o->path, role, path);
}

static sb_status is_in_folder(const char *folder, const char *name, bool *is_there)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(path_join(&scratch, folder, name, &path));
    *is_there = path_identity(path).text[0] != '\0';
    return SB_OK;
}

/* Refuses a path among the files of a checkpoint, a cache or a run. Such a folder is known by what
 * it holds, since it may be anywhere and have any name. */
static sb_status check_place(const output *o, const char *path)
{
    static const struct {
        const char *signs[2]; /* what such a folder holds */
        const char *name;     /* of the file that must stay, or NULL for all */
        const char *role;
    } places[] = {
        {{MANIFEST_FILE, CHECKPOINT_VOCABULARIES_FILE}, NULL, "a checkpoint"},
        {{MANIFEST_FILE, "0.records"}, NULL, "a cache"},
        {{CHECKPOINTS_FOLDER, LOCK_FILE}, SUMMARY_FILE, "a run"},
        {{CHECKPOINTS_FOLDER, LOCK_FILE}, METRICS_FILE, "a run"},
        {{CHECKPOINTS_FOLDER, LOCK_FILE}, PLAN_FILE, "a run"},
        {{CHECKPOINTS_FOLDER, LOCK_FILE}, PAGE_FILE, "a run"},
        {{CHECKPOINTS_FOLDER, LOCK_FILE}, LOCK_FILE, "a run"},
        {{CHECKPOINTS_FOLDER, LOCK_FILE}, OWNER_FILE, "a run"},
    };
    SCOPED_ARENA(scratch);
    const char *folder = NULL;
    SB_TRY(path_follow_links(&scratch, path, &path));
    SB_TRY(path_folder(&scratch, path, &folder));
    for (int i = 0; i < COUNT_OF(places); i++) {
        bool matches = !places[i].name ||
                       span_equals_folded(span_of(places[i].name), span_of(path_last_name(path)));
        for (int k = 0; matches && k < COUNT_OF(places[i].signs); k++) {
            SB_TRY(is_in_folder(folder, places[i].signs[k], &matches));
        }
        if (matches) {
            return REFUSE("%s: the output would be among the own files of %s; choose another place",
                          o->path, places[i].role);
        }
    }
    return SB_OK;
}

/* Refuses to replace any job file, since a model does not record which one is its own. */
static sb_status check_no_job(const output *o, const char *path)
{
    SCOPED_ARENA(scratch);
    const sb_job *job = NULL;
    sb_status no_job = job_load(&scratch, path, NULL, &job);
    sb_status_free(no_job);
    return no_job ? SB_OK : refuse_output(o, "a job file", path);
}

static sb_status add_file(arena *memory, const char *path, output *o)
{
    const char *paths[] = {path, NULL};
    SB_TRY(draft_claim_path(memory, path, &paths[1]));
    for (int i = 0; i < COUNT_OF(paths); i++) {
        SB_TRY(path_is_regular(paths[i]) ? names_add(memory, &o->replaced, paths[i]) : SB_OK);
    }
    return SB_OK;
}

static sb_status add_chosen_files(arena *memory, name_list paths, output *o)
{
    for (int64_t i = 0; i < paths.count; i++) {
        SB_TRY(check_place(o, paths.items[i]));
        SB_TRY(add_file(memory, paths.items[i], o));
    }
    for (int64_t i = 0; i < o->replaced.count; i++) {
        SB_TRY(check_no_job(o, o->replaced.items[i]));
    }
    return SB_OK;
}

sb_status output_of_file(arena *memory, const char *path, output *o)
{
    *o = (output){.path = path};
    return add_chosen_files(memory, (name_list){&path, path != NULL}, o);
}

/* Refuses to replace a file of tensors, unless one of them has that name. `name` may be NULL. */
static sb_status check_no_other_tensors(const output *o, const char *name)
{
    SCOPED_ARENA(scratch);
    for (int64_t i = 0; i < o->replaced.count; i++) {
        tensor_file old;
        sb_status no_tensors = tensor_file_open(&scratch, o->replaced.items[i], &old);
        sb_status_free(no_tensors);
        if (!no_tensors && !(name && tensor_file_has(&old, name))) {
            return refuse_output(o, "a model or other tensors", o->replaced.items[i]);
        }
    }
    return SB_OK;
}

sb_status output_of_text(arena *memory, const char *path, output *o)
{
    SB_TRY(output_of_file(memory, path, o));
    return check_no_other_tensors(o, NULL);
}

sb_status output_of_batch(arena *memory, const char *path, output *o)
{
    SB_TRY(output_of_file(memory, path, o));
    return check_no_other_tensors(o, "values");
}

sb_status output_of_export(arena *memory, const char *path, output *o)
{
    name_list files = {0};
    *o = (output){.path = path};
    SB_TRY(export_list_files(memory, path, &files));
    return add_chosen_files(memory, files, o);
}

sb_status output_in_folder(arena *memory, const char *folder, const char *name, output *o)
{
    *o = (output){0};
    SB_TRY(path_join(memory, folder, name, &o->path));
    return add_file(memory, o->path, o);
}

sb_status output_spare_file(const output *o, const char *needed, const char *role)
{
    for (int64_t i = 0; needed && i < o->replaced.count; i++) {
        if (paths_are_one(o->replaced.items[i], needed)) {
            return refuse_output(o, role, needed);
        }
    }
    return SB_OK;
}

static sb_status spare_files(const output *o, name_list needed, const char *role)
{
    for (int64_t i = 0; i < needed.count; i++) {
        SB_TRY(output_spare_file(o, needed.items[i], role));
    }
    return SB_OK;
}

sb_status output_spare_weights(const output *o, const char *weights)
{
    SCOPED_ARENA(scratch);
    name_list files = {0};
    if (!weights || o->replaced.count == 0) {
        return SB_OK;
    }
    SB_TRY(export_list_files(&scratch, weights, &files));
    return spare_files(o, files, "the model");
}

/* If the job's folder is only a guess, entries that start with a wildcard are skipped: *.csv would
 * match files that are not its data. */
static sb_status spare_named_files(const output *o, const sb_job *job, bool is_guess)
{
    SCOPED_ARENA(scratch);
    name_list entries = {0};
    SB_TRY(o->replaced.count > 0 ? paths_list_entries(&scratch, job, &entries) : SB_OK);
    for (int64_t i = 0; i < entries.count; i++) {
        const char **entry = &entries.items[i];
        name_list files = {0};
        const char *specific = *entry + strspn(*entry, "./");
        if (!is_guess || !strchr("*?[", *specific)) {
            sb_status_free(paths_expand(&scratch, job, (name_list){entry, 1}, &files));
        }
        SB_TRY(spare_files(o, files, "the job's data"));
    }
    return SB_OK;
}

sb_status output_spare_job(const output *o, const sb_job *job)
{
    SB_TRY(output_spare_file(o, job->path, "the job file"));
    return spare_named_files(o, job, false);
}

sb_status output_spare_stored_job(const output *o, const sb_job *job, const char *data_folder,
                                  const char *model)
{
    SCOPED_ARENA(scratch);
    sb_job placed = *job;
    placed.path = "";
    SB_TRY(spare_named_files(o, &placed, !job->data.folder || job->data.folder[0] != '/'));
    SB_TRY(status_ignore_damage(path_resolve(&scratch, model, &placed.path)));
    SB_TRY(spare_named_files(o, &placed, true));
    placed.data.folder = data_folder;
    return data_folder ? spare_named_files(o, &placed, false) : SB_OK;
}
