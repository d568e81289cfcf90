/* Copies a file's owner, group, mode and access control lists, which Linux keeps in extended
 * attributes. */
#include "base/permissions.h"

#include <errno.h>
#include <linux/limits.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "base/numbers.h"

static const char *const LIST_ATTRIBUTES[] = {"system.posix_acl_access", "system.nfs4_acl"};

/* Only root may give a file away, but others may choose among their own groups. */
static bool copy_group(const struct stat *original, const file *to)
{
    return fchown(to->descriptor, original->st_uid, original->st_gid) == 0 ||
           fchown(to->descriptor, (uid_t)-1, original->st_gid) == 0;
}

/* Where the original has no list, this drops the one that the folder has passed on. */
static bool copy_list(const char *original, const char *attribute, char *room, const file *to)
{
    ssize_t bytes = getxattr(original, attribute, room, XATTR_SIZE_MAX);
    if (bytes >= 0) {
        return fsetxattr(to->descriptor, attribute, room, (size_t)bytes, 0) == 0;
    }
    if (errno != ENODATA) {
        return errno == ENOTSUP;
    }
    return fremovexattr(to->descriptor, attribute) == 0 || errno == ENODATA;
}

/* If the group or the list could not be copied, the group's bits would apply to other users. The
 * group and all others then get only the permissions that both had. */
static mode_t without_group(mode_t mode)
{
    mode_t shared = (mode >> 3) & mode & S_IRWXO;
    return (mode & S_IRWXU) | shared << 3 | shared;
}

sb_status permissions_copy(const char *original, mode_t added_mode, const file *to)
{
    SCOPED_ARENA(scratch);
    struct stat facts;
    char *room = NULL;
    if (stat(original, &facts) != 0) {
        return errno == ENOENT ? SB_OK : system_error(SB_ERROR_IO, original, "replace");
    }
    SB_TRY(RESERVE(&scratch, room, XATTR_SIZE_MAX));
    bool is_alike = copy_group(&facts, to);
    for (int i = 0; is_alike && i < COUNT_OF(LIST_ATTRIBUTES); i++) {
        is_alike = copy_list(original, LIST_ATTRIBUTES[i], room, to);
    }
    mode_t mode = (is_alike ? facts.st_mode & ACCESSPERMS : without_group(facts.st_mode));

    /* On FAT and some SMB mounts, all files have one mode, which cannot be changed. */
    return fchmod(to->descriptor, mode | added_mode) == 0 || errno == EPERM || errno == ENOTSUP
               ? SB_OK
               : system_error(SB_ERROR_IO, to->path, "set its permissions");
}
