/* Reads a Parquet file as rows of text cells. Errors name no place. */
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

/* Starts to read some rows of the listed columns. Called once. */
sb_status parquet_select(const parquet *p, size_list columns, range rows);

/* Sets those columns' cells from the next of those rows. They last until the next call. */
sb_status parquet_read_row(const parquet *p, span *cells);

#endif
