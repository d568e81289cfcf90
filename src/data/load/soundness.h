/* Refuses data that is legal but would give a meaningless model or metrics. All calls are local. */
#ifndef SB_DATA_LOAD_SOUNDNESS_H
#define SB_DATA_LOAD_SOUNDNESS_H

#include "data/load/label_survey.h"
#include "data/load/lineage.h"

/* Refuses a label that is also an input, or the key of a join. */
sb_status soundness_check_inputs(const record_schema *r);

/* Refuses an eval or test file that shares many rows with the training files or with those of the
 * lineage, and warns of one that shares a few. */
sb_status soundness_check_apart(arena *memory, data_warnings *found, entry_list train,
                                const lineage *l, entry_list others);

/* Refuses files in which one of the first `label_count` labels is always positive, always negative,
 * or in no row. `verb` is as in "train". */
sb_status soundness_check_both_values(const record_schema *r, entry_list files, int64_t label_count,
                                      const char *verb);

/* The same for the rows of those files that are trained on, and for amounts too. */
sb_status soundness_check_survey(const record_schema *r, entry_list files, const label_survey *s);

/* Warns of each amount whose spread, and so its scale, is almost all due to one row. */
sb_status soundness_warn_of_wild(arena *memory, data_warnings *found, const record_schema *r,
                                 const label_survey *s);

/* Refuses a file whose labels seem to be spelt differently: it has none of the values that the
 * label lists, and has values that no other file has. */
sb_status soundness_check_spellings(const record_schema *r, entry_list files);

/* Warns, for each label, of the first file that is all positive or all negative where that can
 * hardly be chance. */
sb_status soundness_warn_of_one_sided(arena *memory, data_warnings *found, const record_schema *r,
                                      entry_list files);

#endif
