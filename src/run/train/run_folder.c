/* Claims and guards a run's folder. The lock refuses a second job. Where locks do not hold, the tag
 * in the file `owner` tells a job that another has taken over. */
#include "run/train/run_folder.h"

#include <stdio.h>

#include "base/audience.h"
#include "base/draft.h"
#include "base/folder.h"
#include "base/lock.h"
#include "base/random.h"
#include "data/load/corpus.h"
#include "source/paths.h"
#include "store/export/export_files.h"
#include "store/output.h"
#include "store/run_files.h"

/* A job that was killed may take this long to let go of its lock. */
static const double LOCK_PATIENCE_S = 3;

static const char *const FILE_NAMES[RUN_FILE_COUNT] = {PLAN_FILE, METRICS_FILE, SUMMARY_FILE,
                                                       OWNER_FILE, PAGE_FILE};

static sb_status take_lock(arena *memory, const char *folder)
{
    const char *path = NULL;
    lock_outcome lock = LOCK_TAKEN;
    SB_TRY(folder_create(folder));
    SB_TRY(path_join(memory, folder, LOCK_FILE, &path));
    SB_TRY(file_lock(memory, path, LOCK_PATIENCE_S, &lock));
    return lock == LOCK_BUSY ? REFUSE("%s: another job is training there; wait for it to end, or "
                                      "choose another folder",
                                      folder)
                             : SB_OK;
}

static sb_status require_no_run(const run_folder *f, const checkpoint_set *checkpoints)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(&scratch, checkpoints->folder, &names, &count));
    for (int i = 0; i < RUN_OWNER; i++) {
        path_kind kind = PATH_ABSENT;
        SB_TRY(path_find(f->files[i], &kind));
        count += kind != PATH_ABSENT;
    }
    return count == 0
               ? SB_OK
               : REFUSE("%s: holds a run; go on with it by --resume, or choose another folder",
                        f->path);
}

static sb_status spare_inputs(const output *o, const sb_job *job, const sb_train_options *options)
{
    SB_TRY(output_spare_job(o, job));
    SB_TRY(output_spare_weights(o, options->init));
    return output_spare_file(o, options->profile, "the profile");
}

/* The run's plan.json may be its --plan, since the report then does not write it. */
sb_status run_folder_check_outputs(const sb_job *job, const sb_train_options *options)
{
    SCOPED_ARENA(scratch);
    output out;
    for (int i = 0; i < RUN_FILE_COUNT; i++) {
        SB_TRY(output_in_folder(&scratch, options->out, FILE_NAMES[i], &out));
        SB_TRY(spare_inputs(&out, job, options));
        SB_TRY(i != RUN_PLAN ? output_spare_file(&out, options->plan, "the plan") : SB_OK);
    }
    SB_TRY(output_of_text(&scratch, options->trace, &out));
    SB_TRY(spare_inputs(&out, job, options));
    return output_spare_file(&out, options->plan, "the plan");
}

/* An entry of the job that matches no file is skipped here. Reading the data refuses it. */
static sb_status list_sources(arena *memory, const sb_job *job, const sb_train_options *options,
                              name_list *sources)
{
    name_list entries = {0};
    SB_TRY(paths_list_entries(memory, job, &entries));
    for (int64_t i = 0; i < entries.count; i++) {
        name_list files = {0};
        SB_TRY(status_ignore_damage(
            paths_expand(memory, job, (name_list){&entries.items[i], 1}, &files)));
        SB_TRY(names_add_all(memory, sources, files));
    }
    const char *earlier = NULL;
    if (options->continue_from) {
        SB_TRY(path_join(memory, options->continue_from, CHECKPOINTS_FOLDER, &earlier));
        SB_TRY(names_add(memory, sources, earlier));
    }
    return options->init ? export_list_files(memory, options->init, sources) : SB_OK;
}

sb_status run_folder_claim(arena *memory, const sb_job *job, const sb_train_options *options,
                           const checkpoint_set *checkpoints, run_folder **claimed)
{
    SB_TRY(RESERVE(memory, *claimed, 1));
    run_folder *f = *claimed;
    f->path = options->out;
    for (int i = 0; i < RUN_FILE_COUNT; i++) {
        SB_TRY(path_join(memory, f->path, FILE_NAMES[i], &f->files[i]));
    }
    SB_TRY(take_lock(memory, f->path));
    SB_TRY(options->resume ? SB_OK : require_no_run(f, checkpoints));
    SB_TRY(checkpoints_prepare(checkpoints));
    return list_sources(memory, job, options, &f->sources);
}

sb_status run_folder_check_owner(const run_folder *f)
{
    SCOPED_ARENA(scratch);
    span tag = {"", 0};
    SB_TRY(status_ignore_damage(
        file_load(&scratch, f->files[RUN_OWNER], "a run's tag", sizeof f->tag.text, &tag)));
    return span_equals(tag, span_of(f->tag.text))
               ? SB_OK
               : status_new(SB_ERROR_IO,
                            "%s: another job has begun to train there, so this one ends; "
                            "give each job its own folder",
                            f->path);
}

static void remove_own_tag(void *folder)
{
    const run_folder *f = folder;
    sb_status lost = run_folder_check_owner(f);
    sb_status_free(lost ? lost : file_remove(f->files[RUN_OWNER]));
}

static sb_status write_tag(arena *memory, run_folder *f)
{
    snprintf(f->tag.text, sizeof f->tag.text, "%016" PRIx64 "\n", random_tag());
    span tag = span_of(f->tag.text);
    SB_TRY(file_replace(f->files[RUN_OWNER], &tag, 1));
    return arena_defer(memory, remove_own_tag, f);
}

static sb_status restrict_path(const run_folder *f, const char *path)
{
    return audience_restrict(path, f->sources.items, f->sources.count);
}

sb_status run_folder_begin_writing(arena *memory, run_folder *f, const char *recording)
{
    SCOPED_ARENA(scratch);
    const char *paths[] = {CHECKPOINTS_FOLDER, CACHE_FOLDER, SUMMARY_FILE};
    for (int i = 0; i < COUNT_OF(paths); i++) {
        SB_TRY(path_join(&scratch, f->path, paths[i], &paths[i]));
        SB_TRY(restrict_path(f, paths[i]));
    }
    SB_TRY(recording ? restrict_path(f, recording) : SB_OK);
    return write_tag(memory, f);
}

sb_status run_folder_write(const run_folder *f, run_file which, span text)
{
    SCOPED_ARENA(scratch);
    draft written;
    SB_TRY(restrict_path(f, f->files[which])); /* the draft takes its permissions */
    SB_TRY(draft_open(&scratch, f->files[which], &written));
    SB_TRY(restrict_path(f, written.claim->draft_path));
    SB_TRY(file_append(written.file, text.data, text.length));
    return draft_publish(&written);
}
