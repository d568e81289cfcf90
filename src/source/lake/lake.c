/* Finds the table around a file, since a job may name only some of a table's folders. */
#include "source/lake/lake.h"

#include <fnmatch.h>
#include <string.h>

#include "base/path.h"
#include "source/lake/advice.h"
#include "source/lake/delta.h"
#include "source/lake/iceberg.h"

/* Data, and the deletion vectors that Delta keeps beside it. */
static bool may_be_of_table(const char *name)
{
    return fnmatch("*.parquet", name, 0) == 0 || fnmatch("deletion_vector_*.bin", name, 0) == 0;
}

static sb_status has_folder(const char *parent, const char *name, bool *has)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_join(&scratch, parent, name, &path));
    SB_TRY(path_find(path, &kind));
    *has = kind == PATH_FOLDER;
    return SB_OK;
}

/* The folder's path is absolute, and has no links. */
static sb_status look_at_folder(lake *l, const char *folder, bool *is_delta)
{
    SCOPED_ARENA(scratch);
    const char *parent = NULL;
    bool is_hudi = false;
    SB_TRY(has_folder(folder, DELTA_LOG_FOLDER, is_delta));
    if (*is_delta) {
        return delta_list_files(l->memory, folder, &l->live, is_delta);
    }
    SB_TRY(has_folder(folder, ".hoodie", &is_hudi));
    if (is_hudi) {
        return REFUSE("%s: is a Hudi table, which keeps older versions of its files; " COPY_ADVICE,
                      folder);
    }
    SB_TRY(path_folder(&scratch, folder, &parent));
    return strcmp(path_last_name(folder), ICEBERG_DATA_FOLDER) == 0 ? iceberg_check(parent) : SB_OK;
}

static sb_status is_delta_table(lake *l, span folder, bool *is_delta)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    int64_t number = dictionary_find(&l->folders, folder);
    if (number < 0) {
        SB_TRY(span_copy(&scratch, folder, &path));
        SB_TRY(dictionary_add(l->memory, &l->folders, folder, &number));
        SB_TRY(RESERVE(l->memory, l->is_delta, l->folders.count));
        SB_TRY(look_at_folder(l, path, &l->is_delta[number]));
    }
    *is_delta = l->is_delta[number];
    return SB_OK;
}

/* The file itself may be a link, as in a cache of downloads, so only its folder is resolved. That
 * takes a look-up for each name in the path, so it is done once for a run of files. */
static sb_status resolve_folder(lake *l, const char *path)
{
    SCOPED_ARENA(scratch);
    const char *folder = NULL;
    SB_TRY(path_folder(&scratch, path, &folder));
    if (l->latest && strcmp(l->latest, folder) == 0) {
        return SB_OK;
    }
    SB_TRY(path_resolve(l->memory, folder, &l->latest_resolved));
    return arena_print(l->memory, &l->latest, "%s", folder);
}

sb_status lake_is_replaced(lake *l, const char *path, bool *is_replaced)
{
    SCOPED_ARENA(scratch);
    const char *name = path_last_name(path);
    const char *resolved = NULL;
    bool is_in_delta = false;
    *is_replaced = false;
    if (!may_be_of_table(name)) {
        return SB_OK;
    }
    SB_TRY(resolve_folder(l, path));
    SB_TRY(path_join(&scratch, l->latest_resolved, name, &resolved));
    for (int64_t end = (int64_t)strlen(l->latest_resolved); end > 0 && !is_in_delta; end--) {
        if (resolved[end] == '/') {
            SB_TRY(is_delta_table(l, (span){resolved, end}, &is_in_delta));
        }
    }
    *is_replaced = is_in_delta && dictionary_find(&l->live, span_of(resolved)) < 0;
    return SB_OK;
}
