/* A connection to DuckDB, which runs one query at a time and gives its result as Arrow's
 * schema and arrays. */
#ifndef SB_SOURCE_PARQUET_QUERY_H
#define SB_SOURCE_PARQUET_QUERY_H

#include "base/arena.h"
#include "source/parquet/library.h"

typedef struct parquet_query {
    duckdb_database *own_database; /* or NULL */
    duckdb_connection *connection;
    duckdb_statement *statement;
    duckdb_result result;
    duckdb_arrow_options *options;
} parquet_query;

/* Needs duckdb_load. If it `keeps_footer`, the footer that it first finds under a path serves all
 * later queries. The arena closes it, so `q` must not move. */
sb_status parquet_query_open(arena *memory, bool keeps_footer, parquet_query *q);

/* Ends the last query and starts this one, whose rows are made as they are fetched. */
sb_status parquet_query_start(parquet_query *q, const char *sql);

/* `names` has a name for each column. The caller releases the schema. */
sb_status parquet_query_describe(parquet_query *q, const char **names, arrow_schema *schema);

/* The caller releases the batch, which comes released at the end of the result. */
sb_status parquet_query_fetch(parquet_query *q, arrow_array *batch);

#endif
