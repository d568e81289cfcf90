/* Finds a text file's header, and with it the separator. */
#ifndef SB_SOURCE_HEADER_H
#define SB_SOURCE_HEADER_H

#include "job/job.h"
#include "source/columns.h"
#include "source/rows.h"

typedef struct source_request {
    const char *path;
    const dialect *dialect;
    name_list columns;  /* the columns to read; at least one */
    name_list unneeded; /* a file with no header may lack all of these, such as the labels */
    bool needs_others;  /* a line of a single cell cannot be the header */
    bool trusts_quotes; /* skip the check for stray quotes, to resume a run of format 1 */
} source_request;

typedef struct file_header {
    span separator;
    span_list names;    /* of all the file's columns */
    int64_t *positions; /* the cell of each requested column */
    bool is_implied;    /* the file has no header, and the names are the dialect's */
} file_header;

/* The header is the first line that holds all the requested columns. A file whose dialect names the
 * columns needs none. Afterwards, rows_next moves to the first row of data. */
sb_status header_find(arena *memory, row_reader *r, const source_request *request,
                      file_header *found);

#endif
