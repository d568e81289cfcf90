/* The files that make up the newest version of a Delta table. */
#ifndef SB_SOURCE_LAKE_DELTA_H
#define SB_SOURCE_LAKE_DELTA_H

#include "base/dictionary.h"

#define DELTA_LOG_FOLDER "_delta_log"

/* Adds their paths, as TABLE/FILE, to `live`. Refuses a table whose rows are not just
 * those of these files, and a log that cannot be followed. `*has_files` is false if the log is
 * so new that it says nothing of any file. */
sb_status delta_list_files(arena *memory, const char *table, dictionary *live, bool *has_files);

#endif
