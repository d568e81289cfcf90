/* The one way to write an output: into a temporary file, the draft, which is renamed to the output
 * once it is complete.
 *
 *   draft_open --> open --draft_publish--> published
 *                    |
 *                    +--the arena is released--> removed
 *
 *   1. A reader of the path sees the old file or the complete new one.
 *   2. An open draft holds the path's claim, so of two jobs that write one path, one fails.
 *   3. A draft is published at most once, which closes its file.
 *
 * A pipe or device is written directly, with no claim, so 1 and 2 do not hold for it. A symbolic
 * link stays, and its target is replaced. A replaced file's permissions pass to the draft from the
 * start. */
#ifndef SB_BASE_DRAFT_H
#define SB_BASE_DRAFT_H

#include "base/claim.h"

typedef struct draft {
    file *file;
    claim *claim;         /* NULL for a pipe or device */
    const char *original; /* the file whose permissions it takes, if that exists */
} draft;

/* The path must lead to a regular file, or not exist yet. */
sb_status draft_open(arena *memory, const char *path, draft *d);

/* For a writer that only calls file_append. The path may also be a pipe, a device, or a descriptor
 * such as /dev/stdout, which is written directly. */
sb_status draft_open_appending(arena *memory, const char *path, draft *d);

/* For a file that accompanies `owner`'s, as vocabularies do an export. A link at `path` is itself
 * replaced, and a new file takes the permissions of the owner's file. */
sb_status draft_open_companion(arena *memory, const char *path, const draft *owner, draft *d);

/* Syncs the draft, closes it, and renames it to the output. */
sb_status draft_publish(const draft *d);

/* The same with another name in its folder. */
sb_status draft_publish_as(const draft *d, const char *path);

/* The claim file of a draft of `path`. Opening the draft may remove a file that is there. */
sb_status draft_claim_path(arena *memory, const char *path, const char **claimed);

/* Writes the spans, one after another, as a draft, and publishes it. The path may be a pipe or
 * device. */
sb_status file_replace(const char *path, const span *contents, int64_t count);

/* Finds out, before long work, whether file_replace will be able to write there. */
sb_status file_check_writable(const char *path);

#endif
