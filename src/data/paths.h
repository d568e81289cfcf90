/* The data files that a job names. */
#ifndef SB_DATA_PATHS_H
#define SB_DATA_PATHS_H

#include "job/job.h"

/* Resolves paths and patterns against the job file's folder. A pattern's files come in natural
 * order, day_2 before day_10. Refuses an entry that matches nothing. */
sb_status paths_expand(arena *memory, const char *job_path, name_list entries, name_list *files);

#endif
