/* The files that a stored model's histories were made from, for later runs and commands. */
#ifndef SB_DATA_LOAD_EARLIER_FILES_H
#define SB_DATA_LOAD_EARLIER_FILES_H

#include "comm/warner.h"
#include "data/load/lineage.h"

/* The file that a model was last trained on, or NULL. The lineage may be NULL too. */
static inline const trained_file *lineage_last_file(const lineage *l)
{
    return l && l->file_count > 0 ? &l->files[l->file_count - 1] : NULL;
}

/* Refuses a model's training files if they lack the last that it was trained on, and warns if one
 * is new to it. The lineage has a file. An export's knows files only by their records, and so needs
 * them `parsed`; otherwise that is NULL. */
sb_status earlier_files_check(const lineage *l, name_list train, const cache_entry *parsed,
                              warner w);

/* Lists the files of data.earlier, for a job whose other files are `own`. Unless the job states
 * that key, it gets those of the run that it resumes, or all files of the run that it continues.
 * `before` may be NULL. */
sb_status earlier_files_find(arena *memory, const predecessor *before, name_list own, sb_job *job,
                             data_warnings *found, name_list *earlier);

#endif
