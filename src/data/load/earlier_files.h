/* The files from which a stored model's histories were made, as later runs and commands need them.
 */
#ifndef SB_DATA_LOAD_EARLIER_FILES_H
#define SB_DATA_LOAD_EARLIER_FILES_H

#include "data/load/lineage.h"

/* Refuses files that lack the last one that a model was trained on, as when that has been
 * overwritten. The lineage may be NULL. */
sb_status earlier_files_check(const lineage *l, name_list files);

/* Lists the files of data.earlier, for a job whose other files are `own`. Unless the job states
 * that key, it gets those of the run that it resumes, or all files of the run that it continues.
 * `before` may be NULL. */
sb_status earlier_files_find(arena *memory, const predecessor *before, name_list own, sb_job *job,
                             data_warnings *found, name_list *earlier);

#endif
