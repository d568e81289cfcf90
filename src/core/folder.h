/* Folders. Each error names the path. */
#ifndef SB_CORE_FOLDER_H
#define SB_CORE_FOLDER_H

#include "core/file.h"

/* Creates the missing parents too. A folder that exists is no error. */
sb_status folder_create(const char *path);

/* A new folder in $TMPDIR, which the arena removes. */
sb_status folder_create_temporary(arena *memory, const char **path);

bool folder_has_entries(const char *path);

/* The names in it, in order. `*names` starts as NULL. */
sb_status folder_list(arena *memory, const char *path, const char ***names, int64_t *count);

/* Refuses a folder with an entry that this process may not read. */
sb_status folder_check_readable(const char *path);

/* Removes it with all that it holds, and follows no link. */
sb_status folder_remove(const char *path);

/* Makes its entries' names durable. */
sb_status folder_sync(const char *path);

#endif
