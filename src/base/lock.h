/* Locks on whole files. They hold between the threads of a process, and between the nodes of a
 * cluster. One lasts until its file is closed or the process ends.
 *
 * Write to a locked file only through the descriptor that holds the lock: SMB refuses any other. */
#ifndef SB_BASE_LOCK_H
#define SB_BASE_LOCK_H

#include "base/file.h"

typedef enum lock_outcome {
    LOCK_TAKEN,
    LOCK_BUSY,       /* another holds it */
    LOCK_UNSUPPORTED /* this file system has no locks */
} lock_outcome;

/* Does not wait. A file that was opened with FILE_READ gets a lock that others may share. */
sb_status lock_try(const file *opened, lock_outcome *outcome);

/* Opens the file in the arena, creating it if need be, and locks it against all others. It tries
 * for `patience_s` seconds, or just once if that is 0. */
sb_status file_lock(arena *memory, const char *path, double patience_s, lock_outcome *outcome);

#endif
