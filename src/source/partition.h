/* The columns that a data file gets from the key=value folders in its path. */
#ifndef SB_SOURCE_PARTITION_H
#define SB_SOURCE_PARTITION_H

#include "source/columns.h"

typedef struct partition {
    span_list keys; /* distinct in any letter case; of two folders with one key, the inner counts */
    span *values;   /* of each key */
} partition;

bool partition_is_folder_name(span name);

/* Writes the text to `room` with escapes such as %2F decoded. Any other % stays. */
span percent_decode(span text, char *room);

/* Takes the path as it is spelt, since a link's target need not lie in such folders. */
sb_status partition_of_path(arena *memory, const char *path, partition *p);

/* A hash of its keys and values, which is 0 if it has none. */
uint64_t partition_hash(const partition *p);

/* Whether the files' folders give this key several values, or give it to only some of them. */
sb_status partition_key_varies(name_list files, span key, bool *varies);

#endif
