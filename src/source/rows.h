/* Splits text into rows of cells. Cells are bytes: no encoding is guessed. The caller adds file and
 * line to errors, since a reader that starts inside a file does not know its line.
 *
 * After rows_open or rows_seek, each row takes rows_next and then rows_split, which finds where the
 * next row starts. Throughout, buffer <= row <= filled, and *filled is NUL. */
#ifndef SB_SOURCE_ROWS_H
#define SB_SOURCE_ROWS_H

#include "source/byte_stream.h"

enum { MAX_ROW_BYTES = 8 << 20, MAX_CELLS = 1 << 20 };

typedef struct row_reader {
    arena *memory;
    byte_stream *source;
    bool has_quotes;      /* otherwise a quote is a byte like any other */
    bool has_backslashes; /* a quote in a cell is written \", and not "" */
    bool trusts_quotes;   /* skip the check for stray quotes */
    bool is_drained;      /* the buffer holds the end of the text */
    int64_t header_cells; /* the number of columns; 0 until the header is found */
    char *buffer;
    int64_t room;          /* the buffer's capacity, without its margin */
    int64_t buffer_offset; /* of the buffer's first byte, in the text */
    char *filled;          /* the end of the bytes read, where a NUL stops every scan */

    const char *row; /* the start of the current row */
    int64_t line;    /* its line number, from 1 */

    /* Set by rows_split. Cells have no quotes or outer spaces, and last until the next call. */
    span *cells;
    int64_t cell_count;
    int64_t cell_room;
    const char *bad_quotes; /* what is wrong with the row's quotes, or NULL */
    int64_t suspect_cell;   /* the cell with the bad quotes, from 1 */
    const char *next_row;
    int64_t next_line;
    char *unescaped; /* the copies of quoted cells */
} row_reader;

/* The caller may then set the three members that say how quotes are read. */
sb_status rows_open(arena *memory, byte_stream *source, row_reader *r);

/* Moves to the first row, or past the one that was last split. False at the end. */
bool rows_next(row_reader *r);

/* Splits the current row, and may be called again with another separator, which has at most
 * MAX_SEPARATOR_BYTES. A row with bad quotes is taken to be one line. */
sb_status rows_split(row_reader *r, span separator);

/* In place of rows_split: takes the current row as one line, with its line end, whatever its quotes
 * and separators. The line lasts until the next call. */
sb_status rows_take_line(row_reader *r, span *line);

/* The text from the next row on, as far as the buffer has it. A NUL follows. */
static inline span rows_ahead(const row_reader *r)
{
    return (span){r->next_row, r->filled - r->next_row};
}

/* Whether the row that was last split has a backslash before a quote, and it was no escape. */
bool rows_has_unread_backslash(const row_reader *r);

/* Makes the next rows_next return to the row that was last split. */
static inline void rows_put_back(row_reader *r)
{
    r->next_row = r->row;
    r->next_line = r->line;
}

/* Where in the text the row starts that rows_next will move to. */
static inline int64_t rows_offset(const row_reader *r)
{
    return r->buffer_offset + (r->next_row - r->buffer);
}

/* Moves to the first line that starts at or after `offset` > 0. The file must be uncompressed. */
sb_status rows_seek(row_reader *r, int64_t offset);

/* The number of non-empty cells in the row that was last split. */
int64_t rows_filled_cells(const row_reader *r);

/* Whether all cells of the row that was last split are empty. */
bool rows_is_blank(const row_reader *r);

#endif
