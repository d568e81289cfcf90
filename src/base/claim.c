/* Takes, checks and gives up claims. After locking a claim's file, a job checks that the file still
 * has its name, since the previous holder unlinks it before unlocking. */
#include "base/claim.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/numbers.h"
#include "base/random.h"

/* The attempts last a second, in which a job that was just killed can lose its lock. */
enum { ATTEMPTS = 50, RETRY_MICROSECONDS = 20000 };

/* A draft's name keeps at most MAX_STEM_BYTES of the target's, so that it fits in NAME_MAX. */
enum { TAG_DIGITS = 16, MAX_STEM_BYTES = 224 };

sb_status claim_path(arena *memory, const char *target, const char **path)
{
    return arena_print(memory, path, "%s.partial", target);
}

static sb_status name_draft(arena *memory, const char *target, const char *tag, const char **path)
{
    const char *name = path_last_name(target);
    int kept = (int)(name - target + min64((int64_t)strlen(name), MAX_STEM_BYTES));
    return arena_print(memory, path, "%.*s.partial-%s", kept, target, tag);
}

static bool has_its_name(const file *f)
{
    struct stat opened;
    struct stat named;
    return fstat(f->descriptor, &opened) == 0 && stat(f->path, &named) == 0 &&
           opened.st_dev == named.st_dev && opened.st_ino == named.st_ino;
}

static sb_status try_to_hold(const file *f, bool *is_held)
{
    lock_outcome lock = LOCK_BUSY;
    SB_TRY(lock_try(f, &lock));
    *is_held = lock != LOCK_BUSY && has_its_name(f);
    return SB_OK;
}

/* A claim holds a tag, or is empty for a moment after its creation. */
static sb_status read_tag(const file *found, char *tag, bool *is_claim)
{
    if (found->bytes == TAG_DIGITS) {
        SB_TRY(file_read(found, 0, tag, TAG_DIGITS));
    }
    *is_claim = found->bytes == 0 || strspn(tag, "0123456789abcdef") == TAG_DIGITS;
    return SB_OK;
}

static sb_status remove_claim(const char *path, const char *target, const char *tag)
{
    SCOPED_ARENA(scratch);
    const char *draft_path = NULL;
    SB_TRY(name_draft(&scratch, target, tag, &draft_path));
    SB_TRY(*tag ? file_remove(draft_path) : SB_OK);
    return file_remove(path);
}

/* Deals with the file that is at `*path`. Another job's claim is removed with its draft, or waited
 * for if it is locked. Any other file stays, and `*path` moves on to the next name. */
static sb_status make_way(arena *memory, const char *target, const char **path)
{
    SCOPED_ARENA(scratch);
    file *found = NULL;
    char tag[TAG_DIGITS + 1] = "";
    bool is_claim = false;
    bool is_held = false;
    sb_status status = file_open(&scratch, *path, FILE_READ, &found);
    if (status && !status_is_absence(status)) {
        return status_first(status_new(SB_ERROR_IO,
                                       "%s: cannot write, since this is in the way: %s", target,
                                       status->message),
                            status);
    }
    if (status) {
        return status_ignore_damage(status);
    }
    SB_TRY(read_tag(found, tag, &is_claim));
    if (!is_claim) {
        return claim_path(memory, *path, path);
    }
    SB_TRY(try_to_hold(found, &is_held));
    if (is_held) {
        return remove_claim(*path, target, tag);
    }
    usleep(RETRY_MICROSECONDS);
    return SB_OK;
}

static void give_up(void *taken)
{
    const claim *c = taken;
    unlink(c->draft_path);
    if (has_its_name(c->file)) {
        unlink(c->file->path);
    }
}

static sb_status attempt(arena *memory, const char **path, mode_t mode, claim *c, bool *is_held)
{
    sb_status status = file_create_new(memory, *path, mode, &c->file);
    if (!status) {
        return try_to_hold(c->file, is_held);
    }
    if (status->system_cause != EEXIST) {
        return status;
    }
    sb_status_free(status);
    return make_way(memory, c->target, path);
}

sb_status claim_take(arena *memory, const char *target, mode_t mode, claim **taken)
{
    const char *path = NULL;
    claim *c = NULL;
    char tag[TAG_DIGITS + 1];
    bool is_held = false;
    SB_TRY(RESERVE(memory, c, 1));
    snprintf(tag, sizeof tag, "%016" PRIx64, random_tag());
    SB_TRY(name_draft(memory, target, tag, &c->draft_path));
    SB_TRY(claim_path(memory, target, &path));
    c->target = target;
    for (int i = 0; i < ATTEMPTS && !is_held; i++) {
        SB_TRY(attempt(memory, &path, mode, c, &is_held));
    }
    if (!is_held) {
        return status_new(SB_ERROR_IO,
                          "%s: is being written by another job or thread; wait for that", target);
    }
    *taken = c;
    SB_TRY(arena_defer(memory, give_up, c));
    return file_append(c->file, tag, TAG_DIGITS);
}

sb_status claim_check(const claim *c)
{
    return has_its_name(c->file)
               ? SB_OK
               : status_new(SB_ERROR_IO,
                            "%s: is being written by another job, which started later; give each "
                            "job its own output",
                            c->target);
}
