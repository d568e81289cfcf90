/* POSIX folders, with errors that name them. */
#include "base/folder.h"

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

/* Lustre and NFS may answer EACCES, EPERM or EROFS for a folder that exists, so what counts is
 * whether it is there afterwards. Errors name `path`. */
static sb_status create_one(const char *folder, const char *path)
{
    path_kind kind = PATH_ABSENT;
    if (mkdir(folder, ACCESSPERMS) == 0) {
        return SB_OK;
    }
    sb_status refusal = system_error(SB_ERROR_IO, path, "create the folder");
    sb_status status = path_find(folder, &kind);
    if (status || kind == PATH_ABSENT) {
        return status_first(refusal, status);
    }
    sb_status_free(refusal);
    return kind == PATH_FOLDER
               ? SB_OK
               : REFUSE("\"%s\" is not a folder; choose another place for the output", path);
}

sb_status folder_create(const char *path)
{
    SCOPED_ARENA(scratch);
    if (!*path) {
        return REFUSE("\"\" is not a folder; choose another place for the output");
    }
    for (const char *end = path + 1; *end; end++) {
        if (*end == '/' && end[strspn(end, "/")]) {
            const char *parent = NULL;
            SB_TRY(arena_print(&scratch, &parent, "%.*s", (int)(end - path), path));
            SB_TRY(create_one(parent, path));
        }
    }
    return create_one(path, path);
}

sb_status folder_create_new(const char *path)
{
    return mkdir(path, ACCESSPERMS) == 0 ? SB_OK
                                         : system_error(SB_ERROR_IO, path, "create the folder");
}

static int is_own_entry(const struct dirent *entry)
{
    return strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0;
}

sb_status folder_list(arena *memory, const char *path, const char ***names, int64_t *count)
{
    struct dirent **entries = NULL;
    *count = scandir(path, &entries, is_own_entry, alphasort);
    if (*count < 0) {
        *count = 0;
        return errno == ENOENT || errno == ENOTDIR ? SB_OK : read_error(path, "list the folder");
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
    path_kind kind = PATH_ABSENT;
    SB_TRY(path_find(path, &kind));
    return kind == PATH_ABSENT ||
                   nftw(path, remove_entry, MAX_OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) == 0
               ? SB_OK
               : system_error(SB_ERROR_IO, path, "remove");
}

/* A file system that cannot sync folders says EINVAL, and a folder that may be written but not
 * read cannot be synced at all. */
sb_status folder_sync(const char *path)
{
    int descriptor = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (descriptor < 0) {
        return errno == EACCES ? SB_OK : system_error(SB_ERROR_IO, path, "write");
    }
    bool is_synced = fsync(descriptor) == 0 || errno == EINVAL;
    sb_status status = is_synced ? SB_OK : system_error(SB_ERROR_IO, path, "write");
    close(descriptor);
    return status;
}
