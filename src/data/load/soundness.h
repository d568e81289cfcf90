/* Refuses data that is legal, and yet would give a model or metrics that mean nothing. All is
 * local. */
#ifndef SB_DATA_LOAD_SOUNDNESS_H
#define SB_DATA_LOAD_SOUNDNESS_H

#include "data/load/lineage.h"

/* A label that is also an input, or the key of a join. */
sb_status soundness_check_inputs(const record_schema *r);

/* An eval or test file of which the training files, or those of the lineage, have much. It warns of
 * less. */
sb_status soundness_check_apart(arena *memory, data_warnings *found, entry_list train,
                                const lineage *l, entry_list others);

/* Files whose first `label_count` labels do not each have both values. `verb` is as in "train". */
sb_status soundness_check_both_values(const record_schema *r, entry_list files, int64_t label_count,
                                      const char *verb);

/* A file that lacks the values that a label lists, and has others that no other file has. */
sb_status soundness_check_spellings(const record_schema *r, entry_list files);

/* Warns of the first file for each label that lacks a value where that can hardly be chance. */
sb_status soundness_warn_of_one_sided(arena *memory, data_warnings *found, const record_schema *r,
                                      entry_list files);

#endif
