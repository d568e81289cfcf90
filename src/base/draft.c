/* Finds what an output's path leads to, and opens a draft beside that file, or opens the pipe or
 * device itself. */
#include "base/draft.h"

#include <assert.h>
#include <errno.h>
#include <sys/stat.h>

#include "base/permissions.h"

typedef struct destination {
    const char *target; /* past the links */
    int descriptor;     /* of this process, if the path names one; otherwise -1 */
    mode_t type;        /* the S_IFMT bits, or 0 if nothing is there */
} destination;

static sb_status find_type(const char *path, mode_t *type)
{
    struct stat facts;
    bool is_there = stat(path, &facts) == 0;
    *type = is_there ? facts.st_mode & S_IFMT : 0;
    return is_there || errno == ENOENT ? SB_OK : system_error(SB_ERROR_IO, path, "write");
}

/* stat comes first, so that the kernel can refuse links that this user must not follow. */
static sb_status find_destination(arena *memory, const char *path, destination *to)
{
    SB_TRY(find_type(path, &to->type));
    SB_TRY(path_follow_links(memory, path, &to->target));
    to->descriptor = path_descriptor(to->target);
    return SB_OK;
}

static bool is_pipe_or_device(const destination *to)
{
    return to->descriptor >= 0 || S_ISFIFO(to->type) || S_ISCHR(to->type);
}

/* If a file is replaced, the claim and the draft start private and then take its permissions. Their
 * owner can always read and write them, since other ranks and later jobs open them. */
static sb_status start_draft(arena *memory, const char *path, const destination *to, draft *d)
{
    const mode_t own = S_IRUSR | S_IWUSR;
    mode_t original_type = 0;
    if (is_pipe_or_device(to) || (to->type && !S_ISREG(to->type))) {
        return REFUSE("%s: is a folder, pipe or device; name a regular file", path);
    }
    SB_TRY(find_type(d->original, &original_type));
    mode_t mode = original_type ? own : DEFFILEMODE;
    SB_TRY(claim_take(memory, to->target, mode, &d->claim));
    SB_TRY(permissions_copy(d->original, own, d->claim->file));
    SB_TRY(file_create_new(memory, d->claim->draft_path, mode, &d->file));
    SB_TRY(arena_print(memory, &d->file->path, "%s", path));
    return permissions_copy(d->original, own, d->file);
}

sb_status draft_open(arena *memory, const char *path, draft *d)
{
    destination to;
    SB_TRY(find_destination(memory, path, &to));
    *d = (draft){.original = to.target};
    return start_draft(memory, path, &to, d);
}

sb_status draft_open_appending(arena *memory, const char *path, draft *d)
{
    destination to;
    SB_TRY(find_destination(memory, path, &to));
    *d = (draft){.original = to.target};
    return is_pipe_or_device(&to) ? file_open_pipe(memory, path, to.descriptor, &d->file)
                                  : start_draft(memory, path, &to, d);
}

sb_status draft_open_companion(arena *memory, const char *path, const draft *owner, draft *d)
{
    destination to = {path, .descriptor = -1};
    SB_TRY(find_type(path, &to.type));
    *d = (draft){.original = to.type ? path : owner->original};
    return start_draft(memory, path, &to, d);
}

/* The permissions are copied again, since they may have changed during a long job. If another job
 * has taken the claim over, that is the cause of any failure, and is the error to report. */
sb_status draft_publish_as(const draft *d, const char *path)
{
    assert(d->claim && d->file->descriptor >= 0);
    sb_status status = permissions_copy(d->original, 0, d->file);
    status = status ? status : file_sync(d->file);
    status = status ? status : file_close(d->file);
    status = status ? status : claim_check(d->claim);
    status = status ? status : path_rename(d->claim->draft_path, path);
    return status ? status_first(claim_check(d->claim), status) : SB_OK;
}

sb_status draft_publish(const draft *d)
{
    return d->claim ? draft_publish_as(d, d->claim->target) : file_close(d->file);
}

sb_status draft_claim_path(arena *memory, const char *path, const char **claimed)
{
    SB_TRY(path_follow_links(memory, path, &path));
    return claim_path(memory, path, claimed);
}

sb_status file_replace(const char *path, const span *contents, int64_t count)
{
    SCOPED_ARENA(scratch);
    draft d;
    SB_TRY(draft_open_appending(&scratch, path, &d));
    for (int64_t i = 0; i < count; i++) {
        SB_TRY(file_append(d.file, contents[i].data, contents[i].length));
    }
    return draft_publish(&d);
}

/* A pipe is not opened, since its reader would take the closing for the end of the output. */
sb_status file_check_writable(const char *path)
{
    SCOPED_ARENA(scratch);
    destination to;
    SB_TRY(find_destination(&scratch, path, &to));
    return is_pipe_or_device(&to)
               ? SB_OK
               : start_draft(&scratch, path, &to, &(draft){.original = to.target});
}
