/* Walks folders as Spark, Hive and BigQuery write them, past what they leave beside the data. */
#include "source/walk.h"

#include <fnmatch.h>
#include <glob.h>
#include <stdlib.h>

#include "base/folder.h"
#include "base/numbers.h"
#include "source/partition.h"

/* Checksums, a copy under way, and what stands for a folder in a store of objects. */
static const char *const SKIPPED_ENDINGS[] = {".crc", "._COPYING_", "_$folder$"};

/* Hive writes each branch of a union into a folder of its own. */
#define UNION_FOLDER "HIVE_UNION_SUBDIR_"

/* A folder that is being walked, and those around it. */
typedef struct trail {
    const char *path;
    short_text identity;
    const struct trail *outer;
    int depth;
} trail;

/* Such as _SUCCESS, _temporary and _delta_log. A partition's key may start with _ too. */
static bool is_skipped(span name, bool is_folder)
{
    bool skips = name.length > 0 && (name.data[0] == '.' || name.data[0] == '_');
    if (is_folder) {
        return skips && (name.data[0] == '.' || !partition_is_folder_name(name));
    }
    for (int i = 0; i < COUNT_OF(SKIPPED_ENDINGS); i++) {
        span ending = span_of(SKIPPED_ENDINGS[i]);
        int64_t start = max64(name.length - ending.length, 0);
        skips |= span_equals((span){name.data + start, name.length - start}, ending);
    }
    return skips;
}

static int compare_naturally(const void *a, const void *b)
{
    return strverscmp(*(const char *const *)a, *(const char *const *)b);
}

static sb_status add_file(const file_walk *w, const char *path)
{
    SB_TRY(arena_print(w->memory, &path, "%s", path));
    return names_add(w->memory, w->files, path);
}

/* Refuses an output that is in the folder, under a name that the pattern matches. */
static sb_status spare_output(const file_walk *w, const char *folder, const char *pattern)
{
    SCOPED_ARENA(scratch);
    const char *own_folder = NULL;
    if (!w->output) {
        return SB_OK;
    }
    const char *name = path_last_name(w->output);
    SB_TRY(path_folder(&scratch, w->output, &own_folder));
    if (is_skipped(span_of(name), false) || fnmatch(pattern, name, FNM_PERIOD) != 0 ||
        !paths_are_one(own_folder, folder)) {
        return SB_OK;
    }
    return REFUSE("%s: the output would be among the data in %s, and be read as data from then on; "
                  "choose another place",
                  w->output, folder);
}

static sb_status check_trail(const trail *here)
{
    for (const trail *t = here->outer; t; t = t->outer) {
        if (strcmp(t->identity.text, here->identity.text) == 0) {
            return REFUSE("%s: leads back to %s; remove the link", here->path, t->path);
        }
    }
    return here->depth > MAX_FOLDER_DEPTH
               ? REFUSE("%s: folders may be nested %d deep", here->path, MAX_FOLDER_DEPTH)
               : SB_OK;
}

static sb_status add_folder(file_walk *w, const char *path, const trail *outer);

/* Any other folder may hold anything, such as a run or the test rows. */
static sb_status add_name(file_walk *w, const trail *folder, const char *name)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    path_kind kind = PATH_ABSENT;
    if (is_skipped(span_of(name), true)) {
        return SB_OK;
    }
    SB_TRY(path_join(&scratch, folder->path, name, &path));
    SB_TRY(path_find(path, &kind));
    if (kind != PATH_FOLDER) {
        return is_skipped(span_of(name), false) ? SB_OK : add_file(w, path);
    }
    if (partition_is_folder_name(span_of(name)) ||
        strncmp(name, UNION_FOLDER, strlen(UNION_FOLDER)) == 0) {
        return add_folder(w, path, folder);
    }
    return REFUSE("%s: is a folder within the data, and is not named KEY=VALUE; move it, or name "
                  "the files or folders to read, as with a pattern",
                  path);
}

static sb_status add_folder(file_walk *w, const char *path, const trail *outer)
{
    SCOPED_ARENA(scratch);
    trail here = {path, path_identity(path), outer, outer ? outer->depth + 1 : 0};
    name_list names = {0};
    SB_TRY(check_trail(&here));
    SB_TRY(spare_output(w, path, "*"));
    SB_TRY(folder_list(&scratch, path, &names.items, &names.count));
    w->name_count += names.count;
    if (w->name_count > MAX_WALKED_NAMES) {
        return REFUSE("%s: the data's folders may hold %d names in all", path, MAX_WALKED_NAMES);
    }
    qsort(names.items, (size_t)names.count, sizeof *names.items, compare_naturally);
    sb_status status = SB_OK;
    for (int64_t i = 0; i < names.count && w->name_count <= MAX_WALKED_NAMES; i++) {
        status = status_first(status, add_name(w, &here, names.items[i]));
    }
    return status;
}

sb_status walk_folder(file_walk *w, const char *folder)
{
    return add_folder(w, folder, NULL);
}

/* Removes the last name from a path, with the slashes after it. */
static span take_last_name(span *path)
{
    while (path->length > 0 && path->data[path->length - 1] == '/') {
        path->length--;
    }
    int64_t end = path->length;
    while (path->length > 0 && path->data[path->length - 1] != '/') {
        path->length--;
    }
    return (span){path->data + path->length, end - path->length};
}

/* A pattern that spells out the first byte of a folder's name, or a file's leading point, means
 * it. */
static bool is_match_skipped(span path, span pattern, bool is_folder)
{
    bool skips = false;
    for (; !skips && path.length > 0 && pattern.length > 0; is_folder = true) {
        span name = take_last_name(&path);
        span spelt = take_last_name(&pattern);
        skips = is_skipped(name, is_folder) &&
                !(name.data[0] == spelt.data[0] && (is_folder || name.data[0] == '.'));
    }
    return skips;
}

static sb_status add_match(file_walk *w, const char *path, const char *pattern)
{
    SCOPED_ARENA(scratch);
    path_kind kind = PATH_ABSENT;
    const char *folder = NULL;
    SB_TRY(path_find(path, &kind));
    if (is_match_skipped(span_of(path), span_of(pattern), kind == PATH_FOLDER)) {
        return SB_OK;
    }
    SB_TRY(path_folder(&scratch, path, &folder));
    SB_TRY(spare_output(w, folder, path_last_name(pattern)));
    return kind == PATH_FOLDER ? add_folder(w, path, NULL) : add_file(w, path);
}

sb_status walk_pattern(file_walk *w, const char *pattern, bool *has_matched)
{
    __attribute__((cleanup(globfree))) glob_t matches = {0};
    *has_matched = glob(pattern, GLOB_NOSORT, NULL, &matches) == 0;
    if (!*has_matched) {
        return SB_OK;
    }
    qsort(matches.gl_pathv, matches.gl_pathc, sizeof *matches.gl_pathv, compare_naturally);
    sb_status status = SB_OK;
    for (size_t i = 0; i < matches.gl_pathc; i++) {
        status = status_first(status, add_match(w, matches.gl_pathv[i], pattern));
    }
    return status;
}
