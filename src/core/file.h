/* Reading, writing, locking and replacing files. Failing to read is SB_ERROR_INPUT and failing to
 * write SB_ERROR_IO; each error names the path. */
#ifndef SB_CORE_FILE_H
#define SB_CORE_FILE_H

#include "core/path.h"

/* The version in every file that the library writes. */
enum { FORMAT_VERSION = 1 };

typedef struct file {
    int descriptor;
    const char *path;
    int64_t bytes;       /* its size when opened, plus what file_append has added */
    uint64_t written_ns; /* when opened: the times of its last write, and of any last change */
    uint64_t changed_ns;
} file;

typedef enum file_mode {
    FILE_READ,
    FILE_CREATE, /* empties a file that exists */
    FILE_KEEP,   /* creates a file, or writes into the one that exists */
    FILE_UPDATE  /* writes into a file that another rank has created */
} file_mode;

/* Opens a regular file, which the arena closes. */
sb_status file_open(arena *memory, const char *path, file_mode mode, file **opened);
sb_status file_read(const file *from, int64_t offset, void *data, int64_t bytes);

/* Reads all of a file, which is refused if it is larger than `what`, such as "a job", may be.
 * A zero byte follows the text. */
sb_status file_load(arena *memory, const char *path, const char *what, int64_t most_bytes,
                    span *text);

/* Maps all of a file that is not empty, for reading, until the arena is released. */
sb_status file_map(arena *memory, const file *mapped, const char **bytes);

sb_status file_write(const file *to, int64_t offset, const void *data, int64_t bytes);
sb_status file_append(file *to, const void *data, int64_t bytes);

/* Makes the writes durable, and reports the errors that a network file system had put off. */
sb_status file_sync(const file *written);

/* Says that the bytes before `end` are done with. This keeps a long read or write from filling the
 * page cache, and a write from leaving all the work to file_sync. */
void file_leave_behind(const file *f, int64_t end);

sb_status file_truncate(file *shortened, int64_t bytes);

typedef enum lock_outcome { LOCK_TAKEN, LOCK_BUSY, LOCK_UNSUPPORTED } lock_outcome;

/* Creates the file if need be. A lock lasts until the arena is released or the process ends. */
sb_status file_lock(arena *memory, const char *path, double patience_s, lock_outcome *outcome);

/* Takes a lock that others may share, if the file can be opened and locked. */
void file_lock_shared(arena *memory, const char *path);

/* Where a file is written until it is whole. Refuses a path that renaming must not replace. */
sb_status file_draft_path(arena *memory, const char *path, const char **draft);

/* The same for a draft that takes long to write. It creates it, and refuses one that another writer
 * has claimed. The claim lasts until the arena is released. */
sb_status file_claim_draft(arena *memory, const char *path, const char **draft);

/* Finds out, before long work, whether file_replace will be able to write there. */
sb_status file_check_writable(const char *path);

/* Writes a draft of the spans, one after another, and renames it, so that a reader sees the old
 * contents or all of the new. */
sb_status file_replace(const char *path, const span *contents, int64_t count);

/* Takes over the status of writing a draft. Gives the draft its name, or else removes it. */
sb_status file_settle(sb_status written, const char *draft, const char *path);

/* A file that is not there is no error. */
sb_status file_remove(const char *path);

#endif
