/* Reads a Parquet file as rows of text cells: parquet_open, parquet_select once, and then
 * parquet_read_row for each selected row. The caller adds the file's name to errors. */
#ifndef SB_SOURCE_PARQUET_H
#define SB_SOURCE_PARQUET_H

#include "base/file.h"
#include "base/numbers.h"
#include "source/columns.h"

#ifdef HAVE_DUCKDB
enum { PARQUET_IS_BUILT = 1 };
#else
enum { PARQUET_IS_BUILT = 0 };
#endif

/* What stands between the items of a list: ASCII's unit separator. */
#define PARQUET_LIST_SEPARATOR "\x1f"

typedef struct parquet {
    arena *memory;
    span_list names;
    bool *is_list; /* for each column */
    int64_t row_count;
    struct parquet_engine *engine;
} parquet;

/* The file outlives the reader. A build without Parquet refuses, and says how to get it. */
sb_status parquet_open(arena *memory, const file *f, parquet *p);

/* Chooses the columns and the range of rows to read. */
sb_status parquet_select(const parquet *p, size_list columns, range rows);

/* Reads the next row into the selected columns of `cells`, which last until the next call. */
sb_status parquet_read_row(const parquet *p, span *cells);

#endif
