/* The data section of a suggested job. */
#ifndef SB_STARTER_DATA_SECTION_H
#define SB_STARTER_DATA_SECTION_H

#include "format/json.h"
#include "starter/roles.h"

/* If the label has two unusual values, guesses which is positive, lists both in `data`, and sets
 * `*is_guess`. Refuses other labels that training would refuse. */
sb_status data_section_set_labels(arena *memory, const file_sample *s, data_config *data,
                                  bool *is_guess);

/* Lists the dense columns in `data`, and the marks for missing numbers that occur in them. */
sb_status data_section_set_dense(arena *memory, const file_sample *s, const role *roles,
                                 data_config *data);

/* Sets the paths and the share to hold out. `train` may be a pattern or a folder. */
sb_status data_section_set_files(arena *memory, const file_sample *s, const char *train,
                                 data_config *data);

/* The fields of the data section in which `job` differs from `defaults`. The arena owns them. */
sb_status data_section_fields(arena *memory, const sb_job *job, const sb_job *defaults,
                              json_t **fields);

#endif
