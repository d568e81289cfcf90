/* Finds where a file keeps the job's columns. */
#ifndef SB_DATA_HEADER_H
#define SB_DATA_HEADER_H

#include "data/rows.h"
#include "job/job.h"

enum { CRITEO_DENSE = 13, CRITEO_CELLS = 40 };

/* label, I1 to I13, C1 to C26. */
extern const char *const CRITEO_COLUMNS[CRITEO_CELLS];

typedef struct file_layout {
    char separator;
    int64_t cell_count;
    int64_t *positions; /* the cell of each column */
} file_layout;

/* The header is the first line that holds all `columns`, which also settles the separator. Criteo's
 * format needs none. Afterwards, rows_next moves to the first row of data. */
sb_status header_find(arena *memory, row_reader *r, data_format format, name_list columns,
                      file_layout *layout);

#endif
