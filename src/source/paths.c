/* Resolves a job's paths, and expands its patterns and folders into files with glob. */
#include "source/paths.h"

#include <glob.h>
#include <stdlib.h>
#include <string.h>

#include "base/file.h"

/* The prefix of a path: `folder`, or nothing if the path is absolute. */
static const char *base_of(const char *path, const char *folder)
{
    return path[0] == '/' ? "" : folder;
}

static sb_status add_file(arena *memory, name_list *files, const char *path)
{
    SB_TRY(arena_print(memory, &path, "%s", path));
    return names_add(memory, files, path);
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

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

/* Skips names that start with _, such as the _SUCCESS that Spark and Hadoop leave beside the data.
 * Errors name `path`. */
static sb_status add_matches(arena *memory, const char *pattern, const char *path, name_list *files)
{
    __attribute__((cleanup(globfree))) glob_t matches = {0};
    if (glob(pattern, GLOB_NOSORT, NULL, &matches) != 0) {
        return REFUSE(
            "%s: no such file; paths in a job are relative to the job file, or to data.folder",
            path);
    }
    qsort(matches.gl_pathv, matches.gl_pathc, sizeof *matches.gl_pathv, compare_naturally);
    int64_t before = files->count;
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        if (path_last_name(matches.gl_pathv[i])[0] != '_') {
            SB_TRY(add_file(memory, files, matches.gl_pathv[i]));
        }
    }
    return files->count > before ? SB_OK : REFUSE("%s: has no data file", path);
}

/* An entry is a folder, a file, or else a pattern. */
static sb_status add_entry(arena *memory, const char *folder, const char *entry, name_list *files)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    const char *pattern = NULL;
    SB_TRY(path_join(&scratch, folder, entry, &path));
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(path, &kind));
    if (kind == PATH_OTHER) {
        return add_file(memory, files, path);
    }
    SB_TRY(kind == PATH_FOLDER ? pattern_in(&scratch, path, "*", &pattern)
                               : pattern_in(&scratch, folder, entry, &pattern));
    return add_matches(memory, pattern, path, files);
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
    const char *folder = NULL;
    SB_TRY(paths_folder(memory, job, &folder));
    *files = (name_list){0};
    for (int64_t i = 0; i < entries.count; i++) {
        const char *entry = entries.items[i];
        SB_TRY(add_entry(memory, base_of(entry, folder), entry, files));
    }
    return SB_OK;
}

sb_status paths_list_entries(arena *memory, const sb_job *job, name_list *entries)
{
    const data_config *data = &job->data;
    SB_TRY(names_add_all(memory, entries, data->train));
    SB_TRY(names_add_all(memory, entries, data->eval));
    SB_TRY(names_add_all(memory, entries, data->test));
    for (int64_t i = 0; i < data->joins.count; i++) {
        SB_TRY(names_add_all(memory, entries, data->joins.items[i].files));
    }
    for (int64_t t = 0; t < job->tables.count; t++) {
        const char *vectors = job->tables.items[t].vectors.file;
        SB_TRY(vectors ? names_add(memory, entries, vectors) : SB_OK);
    }
    return SB_OK;
}
