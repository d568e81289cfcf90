/* The files from which a stored model's histories were made, as later runs and commands need them.
 */
#ifndef SB_DATA_LOAD_EARLIER_FILES_H
#define SB_DATA_LOAD_EARLIER_FILES_H

#include "data/load/lineage.h"

/* The file that a model was last trained on, or NULL. The lineage may be NULL too. */
static inline const trained_file *lineage_last_file(const lineage *l)
{
    return l && l->file_count > 0 ? &l->files[l->file_count - 1] : NULL;
}

/* Both refuse files that lack `last`, as when that has been overwritten. The first goes by its
 * fingerprint, and accepts NULL. The second goes by its records, which is all that an export keeps.
 */
sb_status earlier_files_check(const trained_file *last, name_list files);
sb_status earlier_files_check_parsed(const trained_file *last, entry_list files);

/* Lists the files of data.earlier, for a job whose other files are `own`. Unless the job states
 * that key, it gets those of the run that it resumes, or all files of the run that it continues.
 * `before` may be NULL. */
sb_status earlier_files_find(arena *memory, const predecessor *before, name_list own, sb_job *job,
                             data_warnings *found, name_list *earlier);

#endif
