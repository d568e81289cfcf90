/* The columns of a stream of Arrow record batches. A field of a struct is the column
 * `parent.field`. In a list of structs or a map, each field is a list. */
#ifndef SB_SOURCE_ARROW_TABLE_H
#define SB_SOURCE_ARROW_TABLE_H

#include "source/arrow/types.h"
#include "source/columns.h"

typedef struct arrow_column {
    int64_t field;          /* of the batches, which holds it */
    size_list path;         /* from there, the field to take in each struct */
    const arrow_type *type; /* where the path ends */
    bool has_fields;        /* which are columns too */
    int64_t number_uses;    /* the calls of arrow_table_numbers */
    double number;
} arrow_column;

typedef struct arrow_table {
    arena *memory;
    arrow_type batch; /* a struct */
    span_list names;
    bool *is_list;
    arrow_column *columns;
} arrow_table;

/* Lists the columns. What has fields is a column itself only if `wanted` names it or is NULL. */
sb_status arrow_table_describe(arena *memory, arrow_stream *stream, const name_list *wanted,
                               arrow_table *table);

static inline sb_status arrow_table_require_columns(const arrow_table *table)
{
    return table->names.count > 0 ? SB_OK : REFUSE("has no columns");
}

/* For a column of whole numbers or doubles, the place where a reader that is opened later puts each
 * row's number; otherwise NULL. It is what the cell's text would give, and the cell is then spelt
 * only if the reader has the column more often than this was called for it. It is NaN, and the cell
 * is spelt, if the value is missing or no float holds it. */
const double *arrow_table_numbers(const arrow_table *table, int64_t column);

/* The error for a call of the stream that has returned `code`. */
sb_status arrow_stream_failure(arrow_stream *stream, int code);

#endif
