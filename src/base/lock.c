/* Locks files with fcntl's open file description locks. flock holds only within a node on GPFS, and
 * fcntl's older locks do not hold between threads. */
#include "base/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"

enum { RETRY_MICROSECONDS = 20000 };

sb_status lock_try(const file *opened, lock_outcome *outcome)
{
    struct flock whole = {.l_type = opened->mode == FILE_READ ? F_RDLCK : F_WRLCK};
    if (TEMP_FAILURE_RETRY(fcntl(opened->descriptor, F_OFD_SETLK, &whole)) == 0) {
        *outcome = LOCK_TAKEN;
    } else if (errno == EAGAIN || errno == EACCES) {
        *outcome = LOCK_BUSY;
    } else if (errno == ENOSYS || errno == ENOLCK || errno == ENOTSUP || errno == EINVAL) {
        *outcome = LOCK_UNSUPPORTED;
    } else {
        return system_error(SB_ERROR_IO, opened->path, "lock");
    }
    return SB_OK;
}

sb_status file_lock(arena *memory, const char *path, double patience_s, lock_outcome *outcome)
{
    file *opened = NULL;
    double deadline = clock_seconds() + patience_s;
    SB_TRY(file_open(memory, path, FILE_KEEP, &opened));
    SB_TRY(lock_try(opened, outcome));
    while (*outcome == LOCK_BUSY && clock_seconds() < deadline) {
        usleep(RETRY_MICROSECONDS);
        SB_TRY(lock_try(opened, outcome));
    }
    return SB_OK;
}
