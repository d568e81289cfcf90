/* Folders. Each error names the path. */
#ifndef SB_BASE_FOLDER_H
#define SB_BASE_FOLDER_H

#include "base/file.h"

/* Creates the missing parents too. A folder that exists is no error. */
sb_status folder_create(const char *path);

/* Fails if the folder exists. So of two jobs that try, just one succeeds, with or without locks. */
sb_status folder_create_new(const char *path);

/* The names in a folder, sorted. A folder that does not exist has none. `*names` starts as NULL. */
sb_status folder_list(arena *memory, const char *path, const char ***names, int64_t *count);

/* Removes a folder with all that it holds, and follows no link. A missing folder is no error. */
sb_status folder_remove(const char *path);

/* Makes the names in a folder durable. */
sb_status folder_sync(const char *path);

#endif
