/* The data section of a suggested job. */
#ifndef SB_STARTER_DATA_SECTION_H
#define SB_STARTER_DATA_SECTION_H

#include "format/json.h"
#include "starter/roles.h"

/* The next three complete `data` from a sample. */

/* Lists the sample's two labels if they need that, and refuses labels that training would. */
sb_status data_section_set_labels(arena *memory, const file_sample *s, data_config *data,
                                  bool *is_guess);

/* Lists the dense columns, and the marks that they have for missing numbers. */
sb_status data_section_set_dense(arena *memory, const file_sample *s, const role *roles,
                                 data_config *data);

/* `train` may be a pattern or a folder. */
sb_status data_section_set_files(arena *memory, const file_sample *s, const char *train,
                                 data_config *data);

/* The keys of the data section in which `job` differs from `defaults`. The arena owns them. */
sb_status data_section_keys(arena *memory, const sb_job *job, const sb_job *defaults,
                            json_t **keys);

#endif
