/* DuckDB's shared library, which is loaded when it is first needed, so that a job that reads no
 * Parquet neither waits for it nor needs it. The few parts of its stable C interface that are used
 * are declared here, since the library that scripts/install-duckdb gets comes with no header. */
#ifndef SB_SOURCE_PARQUET_LIBRARY_H
#define SB_SOURCE_PARQUET_LIBRARY_H

#include "base/status.h"
#include "source/arrow/abi.h"

typedef struct duckdb_config duckdb_config;
typedef struct duckdb_database duckdb_database;
typedef struct duckdb_connection duckdb_connection;
typedef struct duckdb_statement duckdb_statement;
typedef struct duckdb_chunk duckdb_chunk;
typedef struct duckdb_type duckdb_type;
typedef struct duckdb_arrow_options duckdb_arrow_options;
typedef struct duckdb_error duckdb_error;

typedef struct duckdb_result {
    uint64_t counts[3];
    void *pointers[3];
} duckdb_result;

enum { DUCKDB_SUCCESS = 0, DUCKDB_ERROR_OUT_OF_MEMORY = 33 };
enum { DUCKDB_TYPE_INTERVAL = 15, DUCKDB_TYPE_TIME_TZ = 30, DUCKDB_TYPE_VARIANT = 41 };

/* clang-format off */
#define DUCKDB_FUNCTIONS(X) \
    X(const char *, library_version, (void)) \
    X(int, create_config, (duckdb_config **)) \
    X(int, set_config, (duckdb_config *, const char *, const char *)) \
    X(void, destroy_config, (duckdb_config **)) \
    X(int, open_ext, (const char *, duckdb_database **, duckdb_config *, char **)) \
    X(void, free, (void *)) \
    X(void, close, (duckdb_database **)) \
    X(int, connect, (duckdb_database *, duckdb_connection **)) \
    X(void, disconnect, (duckdb_connection **)) \
    X(int, prepare, (duckdb_connection *, const char *, duckdb_statement **)) \
    X(const char *, prepare_error, (duckdb_statement *)) \
    X(void, destroy_prepare, (duckdb_statement **)) \
    X(int, execute_prepared_streaming, (duckdb_statement *, duckdb_result *)) \
    X(const char *, result_error, (duckdb_result *)) \
    X(int, result_error_type, (duckdb_result *)) \
    X(void, destroy_result, (duckdb_result *)) \
    X(uint64_t, column_count, (duckdb_result *)) \
    X(int, column_type, (duckdb_result *, uint64_t)) \
    X(duckdb_type *, column_logical_type, (duckdb_result *, uint64_t)) \
    X(void, destroy_logical_type, (duckdb_type **)) \
    X(duckdb_chunk *, fetch_chunk, (duckdb_result)) \
    X(void, destroy_data_chunk, (duckdb_chunk **)) \
    X(duckdb_arrow_options *, result_get_arrow_options, (duckdb_result *)) \
    X(void, destroy_arrow_options, (duckdb_arrow_options **)) \
    X(duckdb_error *, to_arrow_schema, \
      (duckdb_arrow_options *, duckdb_type **, const char **, uint64_t, arrow_schema *)) \
    X(duckdb_error *, data_chunk_to_arrow, (duckdb_arrow_options *, duckdb_chunk *, arrow_array *)) \
    X(const char *, error_data_message, (duckdb_error *)) \
    X(void, destroy_error_data, (duckdb_error **))
/* clang-format on */

typedef struct duckdb_functions {
// NOLINTNEXTLINE(bugprone-macro-parentheses)
#define DECLARE_FUNCTION(result, name, parameters) result(*name) parameters;
    DUCKDB_FUNCTIONS(DECLARE_FUNCTION)
#undef DECLARE_FUNCTION
} duckdb_functions;

/* duckdb.NAME is duckdb_NAME, once duckdb_load has succeeded. */
extern duckdb_functions duckdb;

/* The error is about a Parquet file, and says how to get the library. */
sb_status duckdb_load(void);

#endif
