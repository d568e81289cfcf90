/* Paths, whether they lead to files, to folders or nowhere. */
#ifndef SB_BASE_PATH_H
#define SB_BASE_PATH_H

#include "base/arena.h"
#include "base/text.h"

/* "PATH: cannot ACTION: " and what errno says of the latest call. */
sb_status system_error(sb_code code, const char *path, const char *action);

/* The same for a failure to read. It is SB_ERROR_INPUT if the path is wrong or the user lacks
 * permission, SB_ERROR_MEMORY for ENOMEM, and otherwise SB_ERROR_IO. */
sb_status read_error(const char *path, const char *action);

/* Replaces `to` if it exists. */
sb_status path_rename(const char *from, const char *to);

/* A dangling link is PATH_OTHER. PATH_ABSENT is 0, so a kind can be tested as a bool. */
typedef enum path_kind { PATH_ABSENT, PATH_FOLDER, PATH_OTHER } path_kind;

/* Fails if the file system cannot tell, so that an error is never taken for absence. */
sb_status path_find(const char *path, path_kind *kind);

/* Whether it leads to a regular file. */
bool path_is_regular(const char *path);

/* The time of its last write, or 0 if it leads nowhere. */
uint64_t path_written_ns(const char *path);

/* Equal for paths that lead to one file or folder, and empty for one that leads nowhere. */
short_text path_identity(const char *path);

/* Whether both lead to the same file or folder. */
bool paths_are_one(const char *a, const char *b);

/* What follows its last slash. */
const char *path_last_name(const char *path);

/* What precedes its last name, or "." if nothing does. */
sb_status path_folder(arena *memory, const char *path, const char **folder);

/* Follows the last component while it is a link. The target need not exist. It stops at a
 * descriptor's name, such as /dev/fd/3. */
sb_status path_follow_links(arena *memory, const char *path, const char **target);

/* The descriptor of this process that a path such as /dev/fd/3 names, or -1. */
int path_descriptor(const char *path);

/* The absolute path, with no links. Fails if it leads nowhere. */
sb_status path_resolve(arena *memory, const char *path, const char **resolved);

/* An empty folder is the current one. */
sb_status path_join(arena *memory, const char *folder, const char *name, const char **path);

#endif
