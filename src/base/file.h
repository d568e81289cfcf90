/* Reading and writing files. Failing to write is SB_ERROR_IO, and failing to read is as read_error
 * says; each error names the path. Outputs are written through draft.h. */
#ifndef SB_BASE_FILE_H
#define SB_BASE_FILE_H

#include <sys/types.h>

#include "base/frame_names.h"
#include "base/path.h"

typedef enum file_mode {
    FILE_READ,
    FILE_CREATE, /* empties a file that exists */
    FILE_KEEP,   /* creates a file, or writes into the one that exists */
    FILE_UPDATE, /* writes into a file that another rank has created */
    FILE_PIPE    /* from file_open_pipe: every write appends, whatever its offset */
} file_mode;

typedef struct file {
    int descriptor;
    file_mode mode;
    const char *path;
    int64_t bytes;       /* its size when opened, plus what file_append has added */
    uint64_t written_ns; /* its mtime when opened; the next is its ctime */
    uint64_t changed_ns;
} file;

/* Opens a regular file, or for reading also a frame. The arena closes it. */
sb_status file_open(arena *memory, const char *path, file_mode mode, file **opened);

/* The same for writing a file that must not exist yet. It gets `permissions`, less the umask. */
sb_status file_create_new(arena *memory, const char *path, mode_t permissions, file **created);

/* Makes a file that is in no folder, can be sealed, and that only its owner may open. `name` is for
 * errors, here and in the next. */
sb_status file_create_in_memory(arena *memory, const char *name, file **created);

/* Shares a regular file's descriptor, for reading. */
sb_status file_open_descriptor(arena *memory, const char *name, int descriptor, file **opened);

/* Opens a pipe or a device for file_append, or shares `descriptor` unless that is -1. */
sb_status file_open_pipe(arena *memory, const char *path, int descriptor, file **opened);

/* Closes it before the arena would, and reports a failure. */
sb_status file_close(file *opened);

sb_status file_read(const file *from, int64_t offset, void *data, int64_t bytes);

/* Reads all of a file, which is refused if it is larger than `what`, such as "a job", may be.
 * A zero byte follows the text. */
sb_status file_load(arena *memory, const char *path, const char *what, int64_t most_bytes,
                    span *text);

/* Maps all of a file that is not empty, for reading, until the arena is released. */
sb_status file_map(arena *memory, const file *mapped, const char **bytes);

/* Whether its size or the time of its last write has changed since it was opened for reading. */
bool file_was_written(const file *f);

sb_status file_write(const file *to, int64_t offset, const void *data, int64_t bytes);
sb_status file_append(file *to, const void *data, int64_t bytes);

/* Makes the writes durable, and reports the errors that a network file system had deferred. */
sb_status file_sync(const file *written);

/* Tells the kernel that the bytes before `end` will not be used again. This keeps a long read or
 * write from filling the page cache, and a write from leaving all the work to file_sync. */
void file_leave_behind(const file *f, int64_t end);

sb_status file_truncate(file *shortened, int64_t bytes);

/* A file that is not there is no error. */
sb_status file_remove(const char *path);

#endif
