/* Finds the columns of some files that a job could name. */
#ifndef SB_STARTER_USABLE_COLUMNS_H
#define SB_STARTER_USABLE_COLUMNS_H

#include "job/job.h"

/* The caller zeroes it. */
typedef struct usable_columns {
    name_list names;     /* the labels, and then all other usable columns except the weight */
    name_list unusable;  /* for each unusable column, its number and the reason */
    name_list warnings;  /* of those that the user might miss */
    const char *leading; /* the one of `names` before which the files have no usable column */
} usable_columns;

/* `data` has the labels. If the files are in Criteo's format, this sets the label and format. */
sb_status usable_columns_find(arena *memory, name_list files, data_config *data,
                              usable_columns *found);

#endif
