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
    bool needs_others;  /* the header has a second column, unless folders give one */
    bool trusts_quotes; /* skip the check for stray quotes, to resume a run of format 1 */
} source_request;

typedef struct file_header {
    span separator;
    span_list names;     /* of all the file's columns, and then of those that its folders add */
    int64_t own_count;   /* of those names, the file's */
    int64_t *positions;  /* each requested column's number among the names */
    bool *is_unreadable; /* for each of the file's columns, whether its type is; or NULL */
    bool is_implied;     /* the file has no header, and the names are the dialect's */
    bool has_row_names;  /* the header lacks a cell for the first column, whose name is empty */
} file_header;

#define BACKSLASH_ADVICE \
    "the line has a backslash before a quote; if that is an escape, as Spark writes it, set " \
    "data.escape: backslash"

/* The header is the first line that holds all the requested columns, of which there may be none
 * here. A file whose dialect names the columns needs no header. Afterwards, rows_next moves to the
 * first row of data. It leaves `own_count` and `positions` to the caller, and finds no names in a
 * file of blank lines. */
sb_status header_find(arena *memory, row_reader *r, const source_request *request,
                      file_header *found);

#endif
