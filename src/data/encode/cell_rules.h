/* The keys about reading cells that a job may leave open, and that are stored with its model. */
#ifndef SB_DATA_ENCODE_CELL_RULES_H
#define SB_DATA_ENCODE_CELL_RULES_H

#include "data/encode/record_schema.h"

/* Takes zero_fraction from the job of a stored model, unless it is stated, and that job's lists. */
sb_status cell_rules_inherit(arena *memory, const sb_job *stored, sb_job *job);

/* Gives each table that has no list_separator that of its namesake in a stored job. */
sb_status cell_rules_inherit_separators(arena *memory, const sb_job *stored, sb_job *job);

/* Adds the inputs that are lists in the first Parquet file of each form to data.lists, so that they
 * are still lists when they come as text. `own_files` are those of the first form. */
sb_status cell_rules_find_lists(arena *memory, const record_schema *r, name_list own_files,
                                name_list *lists);

#endif
