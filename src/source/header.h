/* Finds a text file's header, and with it the separator. */
#ifndef SB_SOURCE_HEADER_H
#define SB_SOURCE_HEADER_H

#include "job/job.h"
#include "source/columns.h"
#include "source/rows.h"

typedef struct source_request {
    const char *path;
    const dialect *dialect;
    name_list columns;  /* at least one */
    name_list unneeded; /* columns that a file with no header may lack, all together */
    bool needs_others;  /* the header has more columns than these */
    bool trusts_quotes; /* even those that swallow rows, as a run of format 1 did */
} source_request;

typedef struct file_header {
    span separator;
    span_list names;    /* of all the file's cells */
    int64_t *positions; /* the cell of each requested column */
    bool is_implied;    /* by the dialect, since the file has none */
} file_header;

/* The header is the first line that holds all the requested columns. A file whose dialect names the
 * columns needs none. Afterwards, rows_next moves to the first row of data. */
sb_status header_find(arena *memory, row_reader *r, const source_request *request,
                      file_header *found);

#endif
