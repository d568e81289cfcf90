/* Paths, whether they lead to files, to folders or nowhere. */
#ifndef SB_CORE_PATH_H
#define SB_CORE_PATH_H

#include "core/arena.h"
#include "core/text.h"

/* "PATH: cannot ACTION: " and what errno says of the latest call. */
sb_status system_error(sb_code code, const char *path, const char *action);

/* Replaces `to` if it exists. */
sb_status path_rename(const char *from, const char *to);

bool path_is_folder(const char *path);

/* A link exists even if what it points at does not. */
bool path_exists(const char *path);

/* Equal for paths that lead to one file or folder, and empty for one that leads nowhere. */
short_text path_identity(const char *path);

/* Whether both lead to the same file or folder. */
bool paths_are_one(const char *a, const char *b);

/* What follows its last slash. */
const char *path_last_name(const char *path);

/* The absolute path, with no links. Fails if it leads nowhere. */
sb_status path_resolve(arena *memory, const char *path, const char **resolved);

/* An empty folder is the current one. */
sb_status path_join(arena *memory, const char *folder, const char *name, const char **path);

#endif
