/* Draws an excerpt from data files. */
#ifndef SB_STARTER_EXCERPT_READER_H
#define SB_STARTER_EXCERPT_READER_H

#include "starter/excerpt.h"

/* Reads the named columns, of which the job's labels come first. The caller has set the excerpt's
 * `path`, and the excerpt borrows the names and `data`. Sets the escape in `data` if the files need
 * another. Refuses files that have no sound row. */
sb_status excerpt_read(arena *memory, name_list files, name_list columns, data_config *data,
                       data_excerpt *x);

#endif
