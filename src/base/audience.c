/* Works out from mode bits who can read the sources. Under an access control list the group bits
 * are only an upper bound, so they then prove no access. */
#include "base/audience.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>

#include "base/frame_names.h"

typedef struct restriction {
    const char *resolved; /* the path that is restricted */
    gid_t group;          /* that path's group */
    mode_t denied;
} restriction;

static bool has_access_list(const char *path)
{
    return getxattr(path, "system.posix_acl_access", NULL, 0) > 0;
}

/* Denies the classes that `path` keeps out. `needed` is S_IROTH or S_IXOTH. */
static sb_status note_barrier(const char *path, mode_t needed, restriction *r)
{
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return read_error(path, "read");
    }
    bool admits_others = facts.st_mode & needed;
    bool admits_group = facts.st_mode & needed << 3;
    bool is_same_group = facts.st_gid == r->group;
    if (!admits_others || (!admits_group && !is_same_group)) {
        r->denied |= S_IRWXO;
    }
    if (!admits_group || (!admits_others && (!is_same_group || has_access_list(path)))) {
        r->denied |= S_IRWXG;
    }
    return SB_OK;
}

/* Skips the folders above both paths, which keep the same users out of both. */
static sb_status note_source(const char *source, restriction *r)
{
    SCOPED_ARENA(scratch);
    if (path_is_frame(source)) {
        r->denied |= S_IRWXG | S_IRWXO;
        return SB_OK;
    }
    SB_TRY(path_resolve(&scratch, source, &source));
    SB_TRY(note_barrier(source, S_IROTH, r));
    for (const char *end = strchr(source, '/'); end; end = strchr(end + 1, '/')) {
        const char *folder = NULL;
        int length = (int)(end - source) + 1;
        if (strncmp(source, r->resolved, (size_t)length) != 0) {
            SB_TRY(arena_print(&scratch, &folder, "%.*s", length, source));
            SB_TRY(note_barrier(folder, S_IXOTH, r));
        }
    }
    return SB_OK;
}

/* On FAT and some SMB mounts, and for all but the owner, a mode cannot be changed. */
sb_status audience_restrict(const char *path, const char *const *sources, int64_t source_count)
{
    SCOPED_ARENA(scratch);
    struct stat facts;
    if (stat(path, &facts) != 0) {
        return status_ignore_damage(read_error(path, "read"));
    }
    restriction r = {.group = facts.st_gid};
    SB_TRY(path_resolve(&scratch, path, &r.resolved));
    for (int64_t i = 0; i < source_count; i++) {
        SB_TRY(status_ignore_damage(note_source(sources[i], &r)));
    }
    bool is_done =
        (facts.st_mode & r.denied) == 0 || chmod(path, facts.st_mode & ALLPERMS & ~r.denied) == 0;
    return is_done || errno == EPERM || errno == ENOTSUP
               ? SB_OK
               : system_error(SB_ERROR_IO, path, "set its permissions");
}
