/* Joining paths, and asking the file system about them. */
#include "core/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

sb_status system_error(sb_code code, const char *path, const char *action)
{
    return status_new(code, "%s: cannot %s: %s", path, action, strerror(errno));
}

sb_status path_rename(const char *from, const char *to)
{
    return rename(from, to) == 0 ? SB_OK : system_error(SB_ERROR_IO, to, "replace");
}

bool path_is_folder(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISDIR(facts.st_mode);
}

bool path_exists(const char *path)
{
    struct stat facts;
    return lstat(path, &facts) == 0;
}

short_text path_identity(const char *path)
{
    short_text identity = {""};
    struct stat facts;
    if (stat(path, &facts) == 0) {
        snprintf(identity.text, sizeof identity.text, "%ju:%ju", (uintmax_t)facts.st_dev,
                 (uintmax_t)facts.st_ino);
    }
    return identity;
}

bool paths_are_one(const char *a, const char *b)
{
    short_text identity = path_identity(a);
    return identity.text[0] && strcmp(identity.text, path_identity(b).text) == 0;
}

const char *path_last_name(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

sb_status path_resolve(arena *memory, const char *path, const char **resolved)
{
    char whole[PATH_MAX];
    return realpath(path, whole) ? arena_print(memory, resolved, "%s", whole)
                                 : system_error(SB_ERROR_INPUT, path, "open");
}

sb_status path_join(arena *memory, const char *folder, const char *name, const char **path)
{
    size_t length = strlen(folder);
    bool needs_slash = length > 0 && folder[length - 1] != '/';
    return arena_print(memory, path, "%s%s%s", folder, needs_slash ? "/" : "", name);
}
