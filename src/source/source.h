/* Reads a data file of any kind as rows of cells, in the requested columns.
 *
 *   source_open -> source_narrow (optional, once) -> source_next, until it has no row
 *
 * `cells` is NULL until the first row is read. Each row must pass source_check_row before
 * source_cell is used. Only source_open names the file in its errors; source_at adds file and line
 * to the others. */
#ifndef SB_SOURCE_SOURCE_H
#define SB_SOURCE_SOURCE_H

#include "source/header.h"
#include "source/parquet.h"

typedef struct source {
    file *file;
    source_kind kind;
    file_header header;
    int64_t column_count;
    row_reader rows;
    parquet parquet;
    range left; /* where the unread rows may start: in bytes of text, or rows of Parquet */

    span *cells;  /* of the current row, in all the file's columns */
    int64_t line; /* the current row's line, from 1 */
    int64_t next_line;
    int64_t blank_count; /* skipped rows that have the right number of cells, all empty */
    int64_t first_blank_line;
} source;

/* Opens a file and finds its columns. The source must not move. */
sb_status source_open(arena *memory, const source_request *request, source *from);

/* A source of rows that the caller holds. The caller sets `cells` for each row, and has the
 * finder find the requested columns among `cell_count` names. */
source source_in_memory(const column_finder *finder, int64_t cell_count);

/* Whether source_narrow may cut such a file into several segments. */
static inline bool source_kind_is_divisible(source_kind kind)
{
    return kind == SOURCE_PLAIN || kind == SOURCE_PARQUET;
}

/* Limits the source to the rows that start in one of `segment_count` equal segments of the file,
 * and counts lines from 1 in any segment but the first. Since a line may lie inside quotes, the
 * segment's first row is a guess, unless `start` > 0 says where the previous segment ended. */
sb_status source_narrow(source *from, int64_t segment, int64_t segment_count, int64_t start);

static inline sb_status source_refuse_change(void)
{
    return REFUSE("the file changed while it was read; try again once it is complete");
}

/* Moves to the next row that is neither blank nor the header again. An error ends the reading. At
 * the end it refuses a file that has been written to since it was opened. */
sb_status source_next(source *from, bool *has_row);

/* Refuses a row with bad quotes or a wrong cell count. The rows after it can still be read. */
sb_status source_check_row(const source *from);

/* Puts the file and the current line in front of an error. SB_OK passes through. */
sb_status source_at(const source *from, sb_status status);

/* The checked row's cell in one of the requested columns. */
static inline span source_cell(const source *from, int64_t column)
{
    return from->cells[from->header.positions[column]];
}

/* The separator of a requested column that is a Parquet list, or NULL for any other. */
const char *source_list_separator(const source *from, int64_t column);

/* The file's decimal mark, or MARK_AUTO if only its numbers can show it. */
decimal_mark source_decimal_mark(const source *from, const dialect *d);

#endif
