/* Passes a log's files on from run to run. */
#include "data/load/earlier_files.h"

#include "source/paths.h"

/* They are listed in the stored job, whose size has a limit. */
enum { MAX_INHERITED_FILES = 4096 };

static sb_status refuse_change(void)
{
    return REFUSE("the data that the model was last trained on has changed or is gone");
}

/* Refuses files that lack `last`, as when that has been overwritten. It may be NULL. */
static sb_status require_file(const trained_file *last, name_list files)
{
    bool has_last = !last;
    for (int64_t i = 0; !has_last && i < files.count; i++) {
        file_facts facts;
        SB_TRY(file_facts_of(files.items[i], &facts));
        has_last = facts.fingerprint == last->fingerprint;
    }
    return has_last ? SB_OK : refuse_change();
}

/* A lineage may list only its latest files, so no more than so many are looked for in it. */
sb_status earlier_files_check(const lineage *l, name_list train, const cache_entry *parsed,
                              warner w)
{
    SCOPED_ARENA(scratch);
    const trained_file *last = lineage_last_file(l);
    trained_index trained;
    const char *unknown = NULL;
    bool has_last = false;
    SB_TRY(trained_index_make(&scratch, l->files, l->file_count, &trained));
    for (int64_t i = 0; i < train.count; i++) {
        file_facts facts;
        SB_TRY(file_facts_of(train.items[i], &facts));
        uint64_t hash =
            parsed ? trained_file_of(&parsed[i], last->held).contents : facts.fingerprint;
        has_last |= hash == (parsed ? last->contents : last->fingerprint);
        if (hash && train.count - i <= l->file_count &&
            hash_index_find(&trained.hashes, hash) < 0) {
            unknown = train.items[i];
        }
    }
    if (has_last && unknown) {
        warn_of(w, REFUSE("%s: is new or has changed since training; the histories take its rows "
                          "as they are now",
                          unknown));
    }
    return has_last ? SB_OK : refuse_change();
}

/* Appends the files' absolute paths to `added`, but for those in `known`, which gains them. */
static sb_status add_new_files(arena *memory, name_list files, dictionary *known, name_list *added)
{
    for (int64_t i = 0; i < files.count; i++) {
        const char *path = files.items[i];
        int64_t count = known->count;
        SB_TRY(path_is_frame(path) ? SB_OK : path_resolve(memory, path, &path));
        SB_TRY(dictionary_add(memory, known, span_of(path), &(int64_t){0}));
        SB_TRY(known->count > count ? names_add(memory, added, path) : SB_OK);
    }
    return SB_OK;
}

/* The name of a frame that a run was trained or evaluated on now means another one, or none. */
static sb_status add_unless_frames(arena *memory, name_list entries, name_list *all)
{
    for (int64_t i = 0; i < entries.count; i++) {
        SB_TRY(path_is_frame(entries.items[i]) ? SB_OK : names_add(memory, all, entries.items[i]));
    }
    return SB_OK;
}

static sb_status list_inherited(arena *memory, const predecessor *before, name_list *files)
{
    const data_config *data = &before->job->data;
    const name_list own[] = {data->train, data->eval, data->test};
    name_list entries = {0};
    SB_TRY(names_add_all(memory, &entries, data->earlier));
    for (int i = 0; !before->is_resumed && i < COUNT_OF(own); i++) {
        SB_TRY(add_unless_frames(memory, own[i], &entries));
    }
    return paths_expand(memory, before->job, entries, files);
}

/* `all` gets the job's own files, and then the earlier ones that are none of those. */
static sb_status list_files(arena *memory, const predecessor *heritage, name_list own,
                            const sb_job *job, name_list *all, name_list *earlier)
{
    dictionary known = {0};
    name_list named = {0};
    SB_TRY(heritage ? list_inherited(memory, heritage, &named)
                    : paths_expand(memory, job, job->data.earlier, &named));
    SB_TRY(add_new_files(memory, own, &known, all));
    SB_TRY(add_new_files(memory, named, &known, earlier));
    if (heritage && earlier->count > MAX_INHERITED_FILES) {
        return REFUSE("they are in more than %d files", MAX_INHERITED_FILES);
    }
    return names_add_all(memory, all, *earlier);
}

sb_status earlier_files_find(arena *memory, const predecessor *before, name_list own, sb_job *job,
                             data_warnings *found, name_list *earlier)
{
    name_list all = {0};
    bool follows_run = before && before->data_rows > 0 && before->job->data.histories.count > 0;
    const trained_file *needed =
        follows_run && !before->is_resumed ? lineage_last_file(before->lineage) : NULL;
    if (follows_run && !job->data.earlier.items) {
        sb_status status = list_files(memory, before, own, job, &all, earlier);
        job->data.earlier = *earlier;
        return status_at(status ? status : require_file(needed, all),
                         "the histories need the rows of earlier runs; name the files that have "
                         "those under data.earlier, or set that to [] to go without");
    }
    SB_TRY(list_files(memory, NULL, own, job, &all, earlier));
    return job->data.earlier.count > 0 && status_failed(require_file(needed, all))
               ? data_warnings_add(memory, found,
                                   "data.earlier lacks the file that the model was last trained "
                                   "on, as it was then; the histories may lack its rows")
               : SB_OK;
}
