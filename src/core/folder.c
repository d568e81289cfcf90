/* POSIX folders, with errors that name them. */
#include "core/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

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

static int is_own_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

bool folder_has_entries(const char *path)
{
    DIR *folder = opendir(path);
    bool has_entries = false;
    for (const struct dirent *entry; folder && !has_entries && (entry = readdir(folder));) {
        has_entries = is_own_entry(entry);
    }
    if (folder) {
        closedir(folder);
    }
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

static sb_status remove_files(const char *path)
{
    SCOPED_ARENA(scratch);
    const char **names = NULL;
    int64_t count = 0;
    SB_TRY(folder_list(&scratch, path, &names, &count));
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(path_join(&scratch, path, names[i], &names[i]));
        SB_TRY(file_remove(names[i]));
    }
    return SB_OK;
}

/* A link goes by itself, and what it leads to stays. */
sb_status folder_remove(const char *path)
{
    if (unlink(path) == 0) {
        return SB_OK;
    }
    SB_TRY(remove_files(path));
    return rmdir(path) == 0 ? SB_OK : system_error(SB_ERROR_IO, path, "remove");
}

/* A file system that cannot sync folders says EINVAL. */
sb_status folder_sync(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    sb_status status = descriptor >= 0 && (fsync(descriptor) == 0 || errno == EINVAL)
                           ? SB_OK
                           : system_error(SB_ERROR_IO, path, "write");
    if (descriptor >= 0) {
        close(descriptor);
    }
    return status;
}
