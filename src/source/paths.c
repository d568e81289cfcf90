/* Resolves a job's paths, and expands its patterns and folders into files. */
#include "source/paths.h"

#include <string.h>

#include "base/file.h"
#include "source/lake/lake.h"
#include "source/walk.h"

/* The prefix of a path: `folder`, or nothing if the path is absolute or a frame's name. */
static const char *base_of(const char *path, const char *folder)
{
    return path[0] == '/' || path_is_frame(path) ? "" : folder;
}

/* Joins a folder and a pattern, and escapes any wildcards in the folder's name. */
static sb_status pattern_in(arena *memory, const char *folder, const char *entry,
                            const char **pattern)
{
    char *escaped = NULL;
    SB_TRY(RESERVE(memory, escaped, 2 * (int64_t)strlen(folder) + 1));
    for (char *to = escaped; *folder; folder++) {
        if (strchr("*?[\\", *folder)) {
            *to++ = '\\';
        }
        *to++ = *folder;
    }
    return path_join(memory, escaped, entry, pattern);
}

static sb_status add_named_file(file_walk walk, lake *tables, const char *path)
{
    bool is_replaced = false;
    SB_TRY(names_add(walk.memory, walk.files, path));
    SB_TRY(lake_is_replaced(tables, path, &is_replaced));
    return is_replaced ? REFUSE("%s: lies in a Delta table, and is no part of its newest version; "
                                "name the table's folder, or copy the file out of it",
                                path)
                       : SB_OK;
}

/* Takes out of the files from `first` on those that their Delta table has replaced. */
static sb_status drop_replaced(lake *tables, const char *entry, int64_t first, name_list *files)
{
    int64_t kept = first;
    for (int64_t i = first; i < files->count; i++) {
        bool is_replaced = false;
        SB_TRY(lake_is_replaced(tables, files->items[i], &is_replaced));
        files->items[kept] = files->items[i];
        kept += !is_replaced;
    }
    files->count = kept;
    return kept > first ? SB_OK
                        : REFUSE("%s: lies in a Delta table, whose newest version has none of "
                                 "these files; name other data, or copy them out of the table",
                                 entry);
}

/* An entry is a frame, a folder, a file, or else a pattern. `advice` is for one that matches
 * nothing. */
static sb_status add_entry(file_walk walk, lake *tables, const char *folder, const char *entry,
                           const char *advice)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    const char *pattern = NULL;
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_join(walk.memory, folder, entry, &path));
    if (path_is_frame(path)) {
        SB_TRY(file_open(&scratch, path, FILE_READ, &(file *){NULL}));
        return names_add(walk.memory, walk.files, path);
    }
    SB_TRY(path_find(path, &kind));
    if (kind == PATH_OTHER) {
        return add_named_file(walk, tables, path);
    }
    int64_t before = walk.files->count;
    bool has_matched = true;
    SB_TRY(pattern_in(&scratch, folder, entry, &pattern));
    SB_TRY(kind == PATH_FOLDER ? walk_folder(&walk, path)
                               : walk_pattern(&walk, pattern, &has_matched));
    if (!has_matched) {
        return REFUSE("%s: %s", path, advice);
    }
    return walk.files->count > before ? drop_replaced(tables, path, before, walk.files)
                                      : REFUSE("%s: has no data file", path);
}

sb_status paths_folder(arena *memory, const sb_job *job, const char **folder)
{
    int length = (int)(path_last_name(job->path) - job->path);
    SB_TRY(arena_print(memory, folder, "%.*s", length, job->path));
    const char *stated = job->data.folder;
    return stated ? path_join(memory, base_of(stated, *folder), stated, folder) : SB_OK;
}

sb_status paths_resolve(arena *memory, const sb_job *job, const char *stated, const char **path)
{
    const char *folder = NULL;
    SB_TRY(paths_folder(memory, job, &folder));
    return path_join(memory, base_of(stated, folder), stated, path);
}

sb_status paths_expand(arena *memory, const sb_job *job, name_list entries, name_list *files)
{
    SCOPED_ARENA(scratch);
    lake tables = {.memory = &scratch};
    const char *folder = NULL;
    SB_TRY(paths_folder(memory, job, &folder));
    *files = (name_list){0};
    for (int64_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        SB_TRY(add_entry((file_walk){memory, .files = files}, &tables, base_of(entry, folder),
                         entry,
                         "no such file; paths in a job are relative to the job file, or to "
                         "data.folder"));
    }
    return SB_OK;
}

sb_status paths_expand_given(arena *memory, name_list entries, const char *output, name_list *files)
{
    SCOPED_ARENA(scratch);
    lake tables = {.memory = &scratch};
    *files = (name_list){0};
    for (int64_t i = 0; i < entries.count; i++) {
        SB_TRY(add_entry((file_walk){memory, files, .output = output}, &tables, "",
                         entries.items[i], "cannot open: No such file or directory"));
    }
    return SB_OK;
}

sb_status paths_list_entries(arena *memory, const sb_job *job, name_list *entries)
{
    const data_config *data = &job->data;
    SB_TRY(names_add_all(memory, entries, data->train));
    SB_TRY(names_add_all(memory, entries, data->eval));
    SB_TRY(names_add_all(memory, entries, data->test));
    SB_TRY(names_add_all(memory, entries, data->earlier));
    for (int64_t i = 0; i < data->joins.count; i++) {
        SB_TRY(names_add_all(memory, entries, data->joins.items[i].files));
    }
    for (int64_t t = 0; t < job->tables.count; t++) {
        const char *vectors = job->tables.items[t].vectors.file;
        SB_TRY(vectors ? names_add(memory, entries, vectors) : SB_OK);
    }
    return SB_OK;
}
