/* Joining paths, and asking the file system about them. */
#include "base/path.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"

/* As many as Linux follows. */
enum { MAX_LINKS = 40 };

sb_status system_error(sb_code code, const char *path, const char *action)
{
    int cause = errno;
    return status_caused_by(status_new(code, "%s: cannot %s: %s", path, action, strerror(cause)),
                            cause);
}

sb_status read_error(const char *path, const char *action)
{
    switch (errno) {
    case ENOENT:
    case ENOTDIR:
    case ELOOP:
    case ENAMETOOLONG:
    case EACCES:
    case EPERM:
        return system_error(SB_ERROR_INPUT, path, action);
    case ENOMEM:
        return system_error(SB_ERROR_MEMORY, path, action);
    default:
        return system_error(SB_ERROR_IO, path, action);
    }
}

sb_status path_rename(const char *from, const char *to)
{
    return rename(from, to) == 0 ? SB_OK : system_error(SB_ERROR_IO, to, "replace");
}

/* A name that is too long for a file may still be a pattern. */
static bool says_absent(int cause)
{
    return cause == ENOENT || cause == ENOTDIR || cause == ENAMETOOLONG;
}

sb_status path_find(const char *path, path_kind *kind)
{
    struct stat facts;
    *kind = PATH_ABSENT;
    if (lstat(path, &facts) != 0) {
        return says_absent(errno) ? SB_OK : read_error(path, "read");
    }
    *kind = PATH_OTHER;
    if (S_ISLNK(facts.st_mode) && stat(path, &facts) != 0) {
        return says_absent(errno) ? SB_OK : read_error(path, "read");
    }
    *kind = S_ISDIR(facts.st_mode) ? PATH_FOLDER : PATH_OTHER;
    return SB_OK;
}

bool path_is_regular(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 && S_ISREG(facts.st_mode);
}

uint64_t path_written_ns(const char *path)
{
    struct stat facts;
    return stat(path, &facts) == 0 ? nanoseconds_of(facts.st_mtim) : 0;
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

sb_status path_folder(arena *memory, const char *path, const char **folder)
{
    int length = (int)(path_last_name(path) - path);
    return length ? arena_print(memory, folder, "%.*s", length, path)
                  : arena_print(memory, folder, ".");
}

int path_descriptor(const char *path)
{
    char folder[PATH_MAX];
    const char *name = path_last_name(path);
    int64_t number = 0;
    snprintf(folder, sizeof folder, "%.*s.", (int)(name - path), path);
    bool is_one = span_to_int64(span_of(name), &number) && number >= 0 && number <= INT_MAX &&
                  paths_are_one(folder, "/proc/self/fd");
    return is_one ? (int)number : -1;
}

sb_status path_follow_links(arena *memory, const char *path, const char **target)
{
    SB_TRY(arena_print(memory, target, "%s", path));
    for (int i = 0; i < MAX_LINKS; i++) {
        char next[PATH_MAX];
        if (path_descriptor(*target) >= 0) {
            return SB_OK;
        }
        ssize_t length = readlink(*target, next, sizeof next);
        if (length < 0) {
            return errno == EINVAL || says_absent(errno) ? SB_OK : read_error(path, "read");
        }
        int kept = next[0] == '/' ? 0 : (int)(path_last_name(*target) - *target);
        SB_TRY(arena_print(memory, target, "%.*s%.*s", kept, *target, (int)length, next));
    }
    errno = ELOOP;
    return read_error(path, "open");
}

sb_status path_resolve(arena *memory, const char *path, const char **resolved)
{
    char whole[PATH_MAX];
    return realpath(path, whole) ? arena_print(memory, resolved, "%s", whole)
                                 : read_error(path, "open");
}

sb_status path_join(arena *memory, const char *folder, const char *name, const char **path)
{
    size_t length = strlen(folder);
    bool needs_slash = length > 0 && folder[length - 1] != '/';
    return arena_print(memory, path, "%s%s%s", folder, needs_slash ? "/" : "", name);
}
