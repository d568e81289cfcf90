/* Reads a Parquet file as rows of cells: parquet_open, parquet_select once, and then
 * parquet_read_row for each selected row. The caller adds the file's name to errors. */
#ifndef SB_SOURCE_PARQUET_H
#define SB_SOURCE_PARQUET_H

#include "base/file.h"
#include "base/numbers.h"
#include "source/arrow/table.h"
#include "source/list_separator.h"

typedef struct parquet {
    arena *memory;
    span_list names;
    bool *is_list; /* for each column */
    int64_t row_count;
    const arrow_table *table; /* NULL if it has no columns */
    struct parquet_engine *engine;
} parquet;

/* Whether this build can read Parquet on this node. */
bool parquet_is_readable(void);

/* The file outlives the reader. The columns are those of arrow_table_describe. Where Parquet cannot
 * be read, the error says how to mend that. */
sb_status parquet_open(arena *memory, const file *f, name_list wanted, parquet *p);

/* Chooses the columns and the range of rows to read. */
sb_status parquet_select(const parquet *p, size_list columns, range rows);

/* Reads the next row into the selected columns of `cells`, which last until the next call. */
sb_status parquet_read_row(const parquet *p, span *cells);

#endif
