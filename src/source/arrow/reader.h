/* Reads a stream of Arrow record batches as rows of cells, holding one batch at a time. Buffers are
 * trusted to be as the schema says, since the interface does not give their sizes.
 *
 *   arrow_table_describe -> arrow_reader_open -> arrow_reader_next, until it has no row */
#ifndef SB_SOURCE_ARROW_READER_H
#define SB_SOURCE_ARROW_READER_H

#include "source/arrow/cell.h"
#include "source/arrow/table.h"

typedef struct arrow_reader {
    arrow_stream *stream;
    const arrow_table *table;
    size_list fields; /* those of the table that the chosen columns lie in, in their order */
    bool is_projected;
    struct chosen_column *chosen;
    int64_t chosen_count;
    arrow_array batch;
    int64_t next_row; /* in the batch */
} arrow_reader;

/* Chooses columns of the table, each any number of times, and refuses one of an unknown type. The
 * stream has all of the table's fields, or if it `is_projected`, those in the reader's `fields`. It
 * is first used by arrow_reader_next. The reader lasts as long as the arena and must not move. */
sb_status arrow_reader_open(arena *memory, const arrow_table *table, size_list columns,
                            arrow_stream *stream, bool is_projected, arrow_reader *r);

/* Fills the chosen columns of `cells`, which last until the next call. With NULL, it skips the row.
 */
sb_status arrow_reader_next(arrow_reader *r, span *cells, bool *has_row);

/* In place of arrow_reader_next: passes up to `most` rows of one batch, and none at the end. */
sb_status arrow_reader_take(arrow_reader *r, int64_t most, range *rows);

/* What arrow_follow leaves of a column's value, in a row of the current batch. The column lies in
 * that `child` of the batch. */
static inline arrow_value arrow_reader_value(const arrow_reader *r, const arrow_column *column,
                                             int64_t child, int64_t row, size_list *path)
{
    arrow_value whole = arrow_element(&r->table->batch, &r->batch, row);
    arrow_value child_value = arrow_element(&r->table->batch.children[column->field],
                                            r->batch.children[child], whole.slot);
    *path = column->path;
    return arrow_is_null(whole) ? whole : arrow_follow(child_value, path);
}

#endif
