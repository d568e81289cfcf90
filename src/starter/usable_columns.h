/* Finds the columns of a file that a job could name. */
#ifndef SB_STARTER_USABLE_COLUMNS_H
#define SB_STARTER_USABLE_COLUMNS_H

#include "job/job.h"

/* Both lists start empty. */
typedef struct usable_columns {
    name_list names;    /* the label, and then the others but for the weight */
    name_list unusable; /* remarks on the rest */
} usable_columns;

/* `data` has one label. If the file turns out to be Criteo's, that and the format are changed. */
sb_status usable_columns_find(arena *memory, const char *path, data_config *data,
                              usable_columns *found);

#endif
