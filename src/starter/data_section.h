/* The data section of a suggested job. The user's settings in it are kept. */
#ifndef SB_STARTER_DATA_SECTION_H
#define SB_STARTER_DATA_SECTION_H

#include "starter/role.h"
#include "starter/training.h"

/* Sets the paths and the share to hold out. Each of `train` may be a pattern or a folder. */
sb_status data_section_set_files(arena *memory, const data_excerpt *x, name_list train,
                                 data_config *data);

/* Lists the null marks of dense columns and times in `data`, and takes them from their roles. A
 * mark that is a value elsewhere, as NA is a country, stays with its role. */
sb_status data_section_set_missing(const evidence *e, data_config *data);

/* Lists the dense columns and the lists whose separators are detected. */
sb_status data_section_set_columns(const evidence *e, data_config *data);

/* Has the latest rows held out, if `event` can order them. Otherwise warns in its role. */
void data_section_set_split(const data_excerpt *x, role *event, data_config *data);

/* Makes the held-out share exact where chance would move it much. */
void data_section_set_fractions(const data_excerpt *x, data_config *data);

/* The fields of the data section in which `job` differs from `defaults`. The arena owns them. */
sb_status data_section_fields(arena *memory, const sb_job *job, const sb_job *defaults,
                              json_t **fields);

#endif
