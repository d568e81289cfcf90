/* Folders and files that last as long as one call. */
#ifndef SB_BASE_TEMPORARY_FOLDER_H
#define SB_BASE_TEMPORARY_FOLDER_H

#include "base/folder.h"

/* A new folder in $TMPDIR, which only its owner can read, and which the arena removes. It first
 * removes those that killed processes of this user and machine have left there. */
sb_status folder_create_temporary(arena *memory, const char **path);

/* A path in $TMPDIR that all processes of this machine derive from the tag, and no others. */
sb_status temporary_file_name(arena *memory, uint64_t tag, const char **path);

#endif
