/* The data files that a job names. */
#ifndef SB_SOURCE_PATHS_H
#define SB_SOURCE_PATHS_H

#include "job/job.h"

/* Where the job's relative paths start. It is empty for the working folder. */
sb_status paths_folder(arena *memory, const sb_job *job, const char **folder);

/* A path that the job states, as seen from the working folder. */
sb_status paths_resolve(arena *memory, const sb_job *job, const char *stated, const char **path);

/* The files that a job's paths, folders and patterns name. Those of a pattern or a folder come in
 * natural order, day_2 before day_10. Those that a Delta table has replaced are left out. Refuses
 * an entry that matches nothing. */
sb_status paths_expand(arena *memory, const sb_job *job, name_list entries, name_list *files);

/* The same for entries that a command was given, which are relative to the working folder. Refuses
 * an `output` that a folder or a pattern would name once it is written. That may be NULL. */
sb_status paths_expand_given(arena *memory, name_list entries, const char *output,
                             name_list *files);

/* Appends the job's paths and patterns for data, joins and starting vectors, unresolved. */
sb_status paths_list_entries(arena *memory, const sb_job *job, name_list *entries);

#endif
