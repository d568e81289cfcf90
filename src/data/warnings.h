/* Signs that data is legal, yet not what its user meant. */
#ifndef SB_DATA_WARNINGS_H
#define SB_DATA_WARNINGS_H

#include "data/encoder.h"

/* After all files have been encoded, lists a line of text for each sign. */
sb_status warnings_find(arena *memory, const encoder *e, name_list train_files,
                        name_list eval_files, name_list *warnings);

#endif
