/* Finds the columns of a file that a job could name. */
#ifndef SB_STARTER_USABLE_COLUMNS_H
#define SB_STARTER_USABLE_COLUMNS_H

#include "job/job.h"

/* The caller zeroes it. */
typedef struct usable_columns {
    name_list names;    /* the label, and then all other usable columns except the weight */
    name_list unusable; /* for each unusable column, its number and the reason */
} usable_columns;

/* `data` has one label. If the file is in Criteo's format, this sets the label and format. */
sb_status usable_columns_find(arena *memory, const char *path, data_config *data,
                              usable_columns *found);

#endif
