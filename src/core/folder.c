/* POSIX folders, with errors that name them. */
#include "core/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_OPEN_FOLDERS = 8 };

sb_status folder_create(const char *path)
{
    SCOPED_ARENA(scratch);
    size_t length = strlen(path);
    for (size_t end = 1; end <= length; end++) {
        if (path[end] == '/' || end == length) {
            const char *parent = NULL;
            SB_TRY(arena_print(&scratch, &parent, "%.*s", (int)end, path));
            if (mkdir(parent, 0777) != 0 && errno != EEXIST && errno != ENOTDIR) {
                return system_error(SB_ERROR_IO, path, "create the folder");
            }
        }
    }
    if (!path_is_folder(path)) {
        return REFUSE("\"%s\" is not a folder; choose another place for the output", path);
    }
    return SB_OK;
}

static void remove_temporary(void *path)
{
    sb_status_free(folder_remove(path));
}

sb_status folder_create_temporary(arena *memory, const char **path)
{
    const char *parent = getenv("TMPDIR");
    SB_TRY(path_join(memory, parent && *parent ? parent : "/tmp", "shardbag-XXXXXX", path));
    return mkdtemp((char *)*path) ? arena_defer(memory, remove_temporary, (char *)*path)
                                  : system_error(SB_ERROR_IO, *path, "create the folder");
}

static int is_own_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

bool folder_has_entries(const char *path)
{
    DIR *folder = opendir(path);
    if (!folder) {
        return false;
    }
    const struct dirent *entry = readdir(folder);
    while (entry && !is_own_entry(entry)) {
        entry = readdir(folder);
    }
    bool has_entries = entry != NULL;
    closedir(folder);
    return has_entries;
}

sb_status folder_list(arena *memory, const char *path, const char ***names, int64_t *count)
{
    struct dirent **entries = NULL;
    *count = scandir(path, &entries, is_own_entry, alphasort);
    if (*count < 0) {
        return system_error(SB_ERROR_IO, path, "list the folder");
    }
    sb_status status = RESERVE(memory, *names, *count);
    for (int64_t i = 0; i < *count; i++) {
        status = status ? status : arena_print(memory, &(*names)[i], "%s", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    return status;
}

static int remove_entry(const char *path, const struct stat *facts, int kind, struct FTW *place)
{
    (void)facts;
    (void)kind;
    (void)place;
    return remove(path);
}

sb_status folder_remove(const char *path)
{
    return nftw(path, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0
               ? SB_OK
               : system_error(SB_ERROR_IO, path, "remove");
}

sb_status folder_check_readable(const char *path)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(&scratch, path, &names, &count));
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(path_join(&scratch, path, names[i], &names[i]));
        if (access(names[i], R_OK) != 0 && errno != ENOENT) {
            return system_error(SB_ERROR_INPUT, names[i], "read");
        }
    }
    return SB_OK;
}

/* A file system that cannot sync folders says EINVAL. */
sb_status folder_sync(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        return system_error(SB_ERROR_IO, path, "write");
    }
    bool is_synced = fsync(descriptor) == 0 || errno == EINVAL;
    sb_status status = is_synced ? SB_OK : system_error(SB_ERROR_IO, path, "write");
    close(descriptor);
    return status;
}
