/* Draws a sample from data files. */
#ifndef SB_STARTER_SAMPLING_H
#define SB_STARTER_SAMPLING_H

#include "starter/sample.h"

/* Reads the named columns, of which the job's labels come first. The caller has set the sample's
 * `path`, and the sample borrows the names and `data`. Sets the escape in `data` if the files need
 * another. Refuses files that have no sound row. */
sb_status sampling_read(arena *memory, name_list files, name_list columns, data_config *data,
                        data_sample *s);

#endif
