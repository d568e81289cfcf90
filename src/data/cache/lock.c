/* Waits for the cache's lock. The holder's heartbeat is the ctime of the lock file. */
#include "data/cache/lock.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/folder.h"
#include "base/lock.h"

#define WRITER_FILE "lock"

static const double SECONDS_PER_ATTEMPT = 0.25;

/* The state of a wait, which rank 0 keeps. */
typedef struct lock_wait {
    arena *holder;
    const cache_request *request;
    lock_outcome outcome;
    uint64_t changed_ns;   /* of the lock file */
    double last_heartbeat; /* by clock_seconds; 0 before the wait */
} lock_wait;

static sb_status check_limits(lock_wait *w, uint64_t changed_ns)
{
    const cache_request *request = w->request;
    double now = clock_seconds();
    if (w->last_heartbeat == 0) {
        warn_of(request->warner, REFUSE("%s: waiting for another job that is adding to this cache",
                                        request->folder));
    }
    if (changed_ns != w->changed_ns) {
        w->changed_ns = changed_ns;
        w->last_heartbeat = now;
    }
    if (request->deadline > 0 && now >= request->deadline) {
        return status_new(SB_STOPPED, "stopped at the time limit, while waiting for the cache %s",
                          request->folder);
    }
    if (now - w->last_heartbeat < request->context->timeout_s) {
        return SB_OK;
    }
    return status_new(SB_ERROR_IO,
                      "%s: the job that holds its lock has done nothing for %g s; end that job, "
                      "name another data.cache, or raise --timeout",
                      request->folder, request->context->timeout_s);
}

/* The other ranks wait meanwhile, so an attempt is much shorter than their timeout. */
static sb_status try_lock(lock_wait *w)
{
    const char *path = NULL;
    file *opened = NULL;
    double patience_s = fmin(SECONDS_PER_ATTEMPT, w->request->context->timeout_s / 4);
    arena_release(w->holder);
    SB_TRY(folder_create(w->request->folder));
    SB_TRY(path_join(w->holder, w->request->folder, WRITER_FILE, &path));
    SB_TRY(file_lock(w->holder, path, patience_s, &w->outcome));
    if (w->outcome != LOCK_BUSY) {
        return SB_OK;
    }
    SB_TRY(file_open(w->holder, path, FILE_READ, &opened));
    return check_limits(w, opened->changed_ns);
}

sb_status cache_lock_await(arena *holder, const cache_request *request, bool *is_held)
{
    sb_context *context = request->context;
    lock_wait w = {.holder = holder, .request = request};
    for (;;) {
        SB_TRY_ALL(context, context->rank == 0 ? try_lock(&w) : SB_OK);
        SB_TRY(comm_broadcast(context, 0, &w.outcome, sizeof w.outcome));
        if (w.outcome != LOCK_BUSY) {
            *is_held = w.outcome == LOCK_TAKEN;
            return SB_OK;
        }
        SB_TRY(cache_check_stop(request));
    }
}

/* A failure is ignored: without the heartbeat, waiting jobs only time out. */
sb_status cache_lock_heartbeat(const cache_request *request)
{
    SCOPED_ARENA(scratch);
    const char *path = NULL;
    SB_TRY(path_join(&scratch, request->folder, WRITER_FILE, &path));
    utimensat(AT_FDCWD, path, NULL, 0);
    return SB_OK;
}
