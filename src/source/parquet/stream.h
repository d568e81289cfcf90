/* Turns some fields and rows of a Parquet file into a stream of Arrow record batches. */
#ifndef SB_SOURCE_PARQUET_STREAM_H
#define SB_SOURCE_PARQUET_STREAM_H

#include "base/numbers.h"
#include "source/parquet/checksums.h"
#include "source/parquet/query.h"

typedef struct parquet_stream {
    arrow_stream arrow; /* a batch's wide decimals last only until the next is fetched */
    int64_t row_count;  /* of the file */

    arena *memory;
    const file *file;
    parquet_footer footer;
    parquet_query query;
    int descriptor; /* by which DuckDB opens the file */
    bool *is_cast;  /* for each field of the file: it comes as text */
    size_list fields;
    range rows;
    int64_t *children; /* for each field of the file, its place in `fields` or -1 */
    char **widened;    /* for each of the footer's decimals, its values in the current batch */
    page_checker checker;
    int64_t next_row; /* the first of the next batch */
    struct sb_error failure;
} parquet_stream;

/* The stream starts with all the fields and no rows. The file has at least one field and outlives
 * it. The arena closes the stream, which must not move. */
sb_status parquet_stream_open(arena *memory, const file *f, parquet_footer footer,
                              parquet_stream *s);

/* Starts the stream anew. Only the row groups that hold the rows are read. */
sb_status parquet_stream_select(parquet_stream *s, size_list fields, range rows);

#endif
