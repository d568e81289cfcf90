/* A reader is what a source does for one kind of data. A new kind fills in this table. */
#ifndef SB_SOURCE_READER_H
#define SB_SOURCE_READER_H

#include "source/source.h"

typedef struct source_reader {
    /* Sets `header.names` to the data's own columns, and `left` and `next_line`. With no names, the
     * data is empty. The request lacks the columns that folders could give. Errors name the path.
     */
    sb_status (*open)(const source_request *request, source *from);
    /* Moves to the first row from `left.begin` on, which is past the first of all. `is_exact` says
     * that a row starts just there. It sets `left.begin` to where that row starts. */
    sb_status (*seek)(source *from, bool is_exact);
    /* Sets `cells`, at least in `own_columns`, and moves `left.begin` and the lines on. */
    sb_status (*next)(source *from, bool *has_row);
    sb_status (*check_row)(const source *from); /* NULL if no row can be malformed */
} source_reader;

/* The first two start from `rows`, which is open. The last starts from `stream`, and cannot seek.
 */
extern const source_reader DELIMITED_READER, JSON_READER, PARQUET_READER, FRAME_READER,
    STREAM_READER;

/* What a reader of `rows` does before and after it moves, to keep the source's place. */
static inline bool reader_next_line(source *from)
{
    bool has_line = from->left.begin < from->left.end && rows_next(&from->rows);
    from->line = has_line ? from->rows.line : from->line;
    return has_line;
}

static inline void reader_note_place(source *from)
{
    from->left.begin = rows_offset(&from->rows);
    from->next_line = from->rows.next_line;
}

#endif
