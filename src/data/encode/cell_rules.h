/* The job fields on reading cells (zero_fraction, lists, list_separator) that a job may leave
 * unset. They are then taken from the model that the run starts from, or from the files, and are
 * stored with the new model. */
#ifndef SB_DATA_ENCODE_CELL_RULES_H
#define SB_DATA_ENCODE_CELL_RULES_H

#include "data/encode/record_schema.h"

/* Takes zero_fraction from a stored model's job, unless `job` states it, and adds that job's
 * data.lists. */
sb_status cell_rules_inherit(arena *memory, const sb_job *stored, sb_job *job);

/* Gives each table that has no list_separator that of the stored table of the same name. */
sb_status cell_rules_inherit_separators(arena *memory, const sb_job *stored, sb_job *job);

/* Adds to `lists` the inputs that are lists in each layout's files of Parquet or JSON Lines, so
 * that they are still read as lists when they come as text. `own_files` are the job's own data
 * files. */
sb_status cell_rules_find_lists(arena *memory, const record_schema *r, name_list own_files,
                                name_list *lists);

#endif
