/* Splits a text file, plain or gzip, into rows of cells. Cells are bytes: no encoding is guessed.
 */
#ifndef SB_DATA_ROWS_H
#define SB_DATA_ROWS_H

#include "core/text.h"
#include "data/stream.h"

enum { MAX_ROW_BYTES = 8 << 20 };

typedef struct row_reader {
    arena *memory;
    const char *path;
    stream *source;
    bool is_drained;
    char *buffer;
    char *filled; /* the end of the bytes read, where a NUL stops every scan */

    const char *row; /* the start of the current row */
    int64_t line;    /* where it starts, from 1 */

    /* From rows_split. The cells have no quotes or outer spaces, and last until the next call. */
    span *cells;
    int64_t cell_count;
    const char *bad_quotes; /* what is wrong with the row's quotes, or NULL */
    const char *next_row;
    int64_t next_line;
    char *unescaped;
} row_reader;

sb_status rows_open(arena *memory, const char *path, row_reader *r);

/* Moves to the first row, or past the one that was last split. */
sb_status rows_next(row_reader *r, bool *has_row);

/* Splits the current row, and may be called again with another separator. A row with bad quotes is
 * taken to be one line. */
sb_status rows_split(row_reader *r, char separator);

/* Whether the split row has nothing in any cell. */
bool rows_is_blank(const row_reader *r);

#endif
