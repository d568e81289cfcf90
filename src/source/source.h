/* A data file of any kind, as rows of cells in the columns that were asked for. */
#ifndef SB_SOURCE_SOURCE_H
#define SB_SOURCE_SOURCE_H

#include "source/header.h"
#include "source/parquet.h"

/* Offsets count bytes of text, or rows of Parquet. */
typedef struct source {
    file *file;
    source_kind kind;
    file_header header;
    int64_t column_count;
    row_reader rows;
    parquet parquet;
    range left; /* the offsets at which rows that are yet to come may start */

    span *cells;  /* all of the current row */
    int64_t line; /* where it starts, from 1 */
    int64_t next_line;
    int64_t blank_count; /* of rows that have all their cells, and nothing in them */
    int64_t first_blank_line;
} source;

/* Opens a file and finds its columns. Errors name the file. The source must not move. */
sb_status source_open(arena *memory, const source_request *request, source *from);

/* A source of rows that the caller holds. The caller sets `cells` for each row, and has the
 * finder find the requested columns among `cell_count` names. */
source source_in_memory(const column_finder *finder, int64_t cell_count);

/* Whether source_narrow may cut such a file into several pieces. */
static inline bool source_kind_is_divisible(source_kind kind)
{
    return kind == SOURCE_PLAIN || kind == SOURCE_PARQUET;
}

/* The rest name no place in their errors; source_at adds it. */

/* Before the first row. Keeps the rows that start in one of equal pieces of the file, and after the
 * first piece counts lines from 1. It can only guess where the first row there starts, since a
 * line may be inside quotes; a `start` above 0 is where the piece before it really ended. */
sb_status source_narrow(source *from, int64_t piece, int64_t piece_count, int64_t start);

static inline sb_status source_refuse_change(void)
{
    return REFUSE("the file changed while it was read; try again once it is complete");
}

/* Moves to the next row that is neither blank nor the header again. An error ends the reading. At
 * the end it refuses a file that has been written to since it was opened. */
sb_status source_next(source *from, bool *has_row);

/* Refuses a row whose cells cannot be told. The rows after it can still be read. */
sb_status source_check_row(const source *from);

/* Puts the file and the current line in front of an error. SB_OK passes through. */
sb_status source_at(const source *from, sb_status status);

/* The checked row's cell in one of the requested columns. */
static inline span source_cell(const source *from, int64_t column)
{
    return from->cells[from->header.positions[column]];
}

/* What the file itself puts between the items of a requested column, or NULL. */
const char *source_list_separator(const source *from, int64_t column);

/* The decimal mark, as far as the kind of file and the dialect settle it. */
decimal_mark source_decimal_mark(const source *from, const dialect *d);

#endif
