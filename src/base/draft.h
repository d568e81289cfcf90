/* The one way to write an output: into a draft, which takes the output's name by one rename once it
 * is whole. A reader sees the old file or the new one, and of two jobs that write one path at once,
 * one fails (see claim.h). Releasing the arena removes a draft that was not published.
 *
 * A symbolic link stays, and the file that it leads to is replaced. A replaced file passes its
 * permissions on, and its draft has them from the start. */
#ifndef SB_BASE_DRAFT_H
#define SB_BASE_DRAFT_H

#include "base/claim.h"

typedef struct draft {
    file *file;
    claim *claim;         /* NULL for a stream */
    const char *original; /* the file whose permissions it takes, if that exists */
} draft;

/* Refuses a path that leads to anything but a regular file, or nowhere. */
sb_status draft_open(arena *memory, const char *path, draft *d);

/* For a writer that only calls file_append. The path may also be a stream: a pipe, a device, or a
 * descriptor such as /dev/stdout. The bytes then go straight there. */
sb_status draft_open_appending(arena *memory, const char *path, draft *d);

/* For a file that belongs to that of `owner`. A link at `path` is itself replaced, and a new file
 * takes the permissions of the owner's. */
sb_status draft_open_companion(arena *memory, const char *path, const draft *owner, draft *d);

/* Makes the draft durable, closes it, and gives it its name. */
sb_status draft_publish(const draft *d);

/* The same with another name in its folder. */
sb_status draft_publish_as(const draft *d, const char *path);

/* Where the draft of `path` keeps its claim. A file that is there would be removed. */
sb_status draft_claim_path(arena *memory, const char *path, const char **claimed);

/* Publishes the spans, one after another. The path may be a stream. */
sb_status file_replace(const char *path, const span *contents, int64_t count);

/* Finds out, before long work, whether file_replace will be able to write there. */
sb_status file_check_writable(const char *path);

#endif
