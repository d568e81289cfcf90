/* Reads a data file of any kind as rows of cells, in the requested columns.
 *
 *   source_open -> source_narrow (optional, once) -> source_next, until it has no row
 *
 * `cells` is NULL until the first row is read. Each row must pass source_check_row before
 * source_cell is used. Only source_open names the file in its errors; source_at adds file and line
 * to the others. What differs between kinds of files is behind a table of functions, in reader.h.
 */
#ifndef SB_SOURCE_SOURCE_H
#define SB_SOURCE_SOURCE_H

#include "source/arrow/reader.h"
#include "source/header.h"
#include "source/parquet.h"
#include "source/place.h"

typedef struct source {
    arena *memory;
    const char *path;
    file *file; /* NULL for a caller's stream */
    source_kind kind;
    bool is_empty; /* it has neither rows nor columns, and `header` only repeats the request */
    file_header header;
    span *folder_cells;    /* of the columns that its folders add */
    size_list own_columns; /* the positions of the requested columns that are the file's */
    range left; /* where the unread rows may start: in bytes of text, or rows of a table */

    const struct source_reader *reader;
    row_reader rows; /* this and the next five belong to the readers that use them */
    struct json_lines *json;
    parquet parquet;
    struct frame_stream *frame;
    arrow_stream *stream;
    arrow_reader batches;
    const arrow_table *table; /* NULL for text */

    bool skips_row; /* the caller may set it: the next row's cells need not be made */
    span *cells;    /* of the current row, in the file's own columns */
    bool *is_list;  /* for each of those; NULL if the file has no types */
    /* How often `is_list` has changed. In JSON Lines it follows each column's latest value. */
    int64_t list_changes;
    int64_t line; /* the current row's line, from 1 */
    int64_t next_line;
    int64_t blank_count; /* skipped rows that have the right number of cells, all empty */
    int64_t first_blank_line;
} source;

/* Opens a file and finds its columns, in it or in the key=value folders of its path. An empty file
 * has any columns and no rows. In JSON Lines a column may be absent from all rows, which only the
 * calls of sources.h refuse. The source must not move. */
sb_status source_open(arena *memory, const source_request *request, source *from);

/* The same for a caller's stream, which can be read once and not be narrowed. Errors name it as
 * they would a frame. */
sb_status source_open_stream(arena *memory, arrow_stream *stream, name_list columns, source *from);

/* A source of rows that the caller holds. The caller sets `cells` for each row, and has the
 * finder find the requested columns among `cell_count` names. */
source source_in_memory(const column_finder *finder, int64_t cell_count);

/* Whether source_narrow may cut such a file into several segments. */
static inline bool source_kind_is_divisible(source_kind kind)
{
    return kind == SOURCE_PLAIN || source_kind_is_table(kind);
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

/* About how much of a file that was not narrowed has been read, from 0 to 1. */
double source_fraction_read(const source *from);

/* Refuses a row with bad quotes or a wrong cell count, or one that is no JSON object. The rows
 * after it can still be read. */
sb_status source_check_row(const source *from);

/* For a row that source_check_row has refused: whether data.escape: backslash may mend it. */
bool source_suggests_backslash(const source *from);

/* Puts the file and the current line in front of an error. SB_OK passes through. */
sb_status source_at(const source *from, sb_status status);

/* The checked row's cell in one of the requested columns. */
static inline span source_cell(const source *from, int64_t column)
{
    int64_t position = from->header.positions[column];
    int64_t own_count = from->header.own_count;
    return position < own_count ? from->cells[position] : from->folder_cells[position - own_count];
}

/* For a requested column that the caller reads as a number, before the first row. If the file has
 * it as typed numbers, gives the place where source_next puts each; otherwise NULL. Unless that is
 * NaN, it is what the cell would read as, within a float's range, and the cell must not be used. */
const double *source_numbers(const source *from, int64_t column);

/* The separator of a requested column that is a typed list, or a JSON array in the current row.
 * NULL for any other. */
const char *source_list_separator(const source *from, int64_t column);

/* The file's decimal mark, or MARK_AUTO if only its numbers can show it. */
decimal_mark source_decimal_mark(const source *from, const dialect *d);

#endif
