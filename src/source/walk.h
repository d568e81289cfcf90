/* Finds the data files in a folder or by a pattern. A walk goes on past a name that it refuses, so
 * that a caller that only protects the files from an output still gets them all. */
#ifndef SB_SOURCE_WALK_H
#define SB_SOURCE_WALK_H

#include "job/schema.h"

/* For one folder or pattern: how deep folders may nest, and how many names they may hold in all. */
enum { MAX_FOLDER_DEPTH = 32, MAX_WALKED_NAMES = 1 << 22 };

/* The caller sets the first three members. */
typedef struct file_walk {
    arena *memory;
    name_list *files;   /* gets the paths */
    const char *output; /* may be NULL; it is refused if a later walk would find it */
    int64_t name_count;
} file_walk;

/* Adds the files of a folder and of the key=value folders in it, in natural order. */
sb_status walk_folder(file_walk *w, const char *folder);

/* Adds the files and the folders that match, in natural order. `*has_matched` says whether any did,
 * even if it was skipped. */
sb_status walk_pattern(file_walk *w, const char *pattern, bool *has_matched);

#endif
