/* Calls DuckDB, and turns its errors into statuses. */
#include "source/parquet/query.h"

#include <pthread.h>

#include "base/numbers.h"
#include "source/parquet/footer.h"

static const char *const SETTINGS[][2] = {
    /* Other ranks use the other cores. */
    {"threads", "1"},
    {"async_threads", "0"},
    /* It downloads nothing, and leaves the home folder and the working folder alone. */
    {"autoinstall_known_extensions", "false"},
    {"autoload_known_extensions", "false"},
    {"allow_persistent_secrets", "false"},
    {"temp_directory", ""},
    /* No page is kept, and a footer that parquet_metadata_cache keeps is never taken for stale. */
    {"enable_external_file_cache", "false"},
    {"cache_local_files", "true"},
    {"validate_external_file_cache", "NO_VALIDATION"},
    /* A damaged file does not spoil the database for the next. */
    {"disable_database_invalidation", "true"},
    /* The strings of a batch may pass 2 GiB. */
    {"arrow_large_buffer_size", "true"},
};

/* These belong to a connection. */
static const char *const PARQUET_SETTINGS[] = {
    /* It would hold a whole row group, which can be the whole file. */
    "SET SESSION disable_parquet_prefetching = true",
    /* A geometry stays the bytes that it is. */
    "SET SESSION enable_geoparquet_conversion = false",
};

static void end_query(parquet_query *q)
{
    duckdb.destroy_arrow_options(&q->options);
    duckdb.destroy_result(&q->result);
    duckdb.destroy_prepare(&q->statement);
}

static void disconnect(void *query)
{
    parquet_query *q = query;
    end_query(q);
    duckdb.disconnect(&q->connection);
    duckdb.close(&q->own_database);
}

static sb_status cannot_start(const char *why)
{
    return status_new(SB_ERROR_MEMORY, "cannot start DuckDB to read Parquet: %s",
                      why ? why : "it gives no reason");
}

static sb_status open_database(duckdb_database **database)
{
    duckdb_config *config = NULL;
    char *why = NULL;
    bool is_ok = duckdb.create_config(&config) == DUCKDB_SUCCESS;
    for (int i = 0; is_ok && i < COUNT_OF(SETTINGS); i++) {
        is_ok = duckdb.set_config(config, SETTINGS[i][0], SETTINGS[i][1]) == DUCKDB_SUCCESS;
    }
    is_ok = is_ok && duckdb.open_ext(NULL, database, config, &why) == DUCKDB_SUCCESS;
    sb_status status = is_ok ? SB_OK : cannot_start(why);
    duckdb.free(why);
    duckdb.destroy_config(&config);
    return status;
}

/* A database takes longer to open than a small file takes to read, so one lasts for the process. */
static sb_status share_database(duckdb_database **database)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static duckdb_database *shared;
    pthread_mutex_lock(&lock);
    sb_status status = shared ? SB_OK : open_database(&shared);
    *database = shared;
    pthread_mutex_unlock(&lock);
    return status;
}

sb_status parquet_query_open(arena *memory, bool keeps_footer, parquet_query *q)
{
    duckdb_database *shared = NULL;
    *q = (parquet_query){0};
    SB_TRY(arena_defer(memory, disconnect, q));
    SB_TRY(keeps_footer ? open_database(&q->own_database) : share_database(&shared));
    if (duckdb.connect(keeps_footer ? q->own_database : shared, &q->connection) != DUCKDB_SUCCESS) {
        return cannot_start(NULL);
    }
    for (int i = 0; i < COUNT_OF(PARQUET_SETTINGS); i++) {
        SB_TRY(parquet_query_start(q, PARQUET_SETTINGS[i]));
    }
    return keeps_footer ? parquet_query_start(q, "SET parquet_metadata_cache = true") : SB_OK;
}

static sb_status cannot_read(const char *why)
{
    why = why ? why : "DuckDB gives no reason";
    return REFUSE(PARQUET_DAMAGED "%.*s", (int)strcspn(why, "\n"), why);
}

static sb_status result_failure(parquet_query *q)
{
    const char *why = duckdb.result_error(&q->result);
    return duckdb.result_error_type(&q->result) == DUCKDB_ERROR_OUT_OF_MEMORY
               ? status_new(SB_ERROR_MEMORY, "%.*s", (int)strcspn(why, "\n"), why)
               : cannot_read(why);
}

/* Takes over an error, which is NULL for success. */
static sb_status status_of(duckdb_error *error)
{
    sb_status status = error ? cannot_read(duckdb.error_data_message(error)) : SB_OK;
    duckdb.destroy_error_data(&error);
    return status;
}

sb_status parquet_query_start(parquet_query *q, const char *sql)
{
    end_query(q);
    if (duckdb.prepare(q->connection, sql, &q->statement) != DUCKDB_SUCCESS) {
        return cannot_read(duckdb.prepare_error(q->statement));
    }
    if (duckdb.execute_prepared_streaming(q->statement, &q->result) != DUCKDB_SUCCESS) {
        return result_failure(q);
    }
    q->options = duckdb.result_get_arrow_options(&q->result);
    return SB_OK;
}

sb_status parquet_query_describe(parquet_query *q, const char **names, arrow_schema *schema)
{
    SCOPED_ARENA(scratch);
    duckdb_type **types = NULL;
    uint64_t count = duckdb.column_count(&q->result);
    SB_TRY(RESERVE(&scratch, types, (int64_t)count));
    for (uint64_t i = 0; i < count; i++) {
        types[i] = duckdb.column_logical_type(&q->result, i);
    }
    sb_status status = status_of(duckdb.to_arrow_schema(q->options, types, names, count, schema));
    for (uint64_t i = 0; i < count; i++) {
        duckdb.destroy_logical_type(&types[i]);
    }
    return status;
}

sb_status parquet_query_fetch(parquet_query *q, arrow_array *batch)
{
    *batch = (arrow_array){0};
    duckdb_chunk *chunk = duckdb.fetch_chunk(q->result);
    if (!chunk) {
        return duckdb.result_error(&q->result) ? result_failure(q) : SB_OK;
    }
    sb_status status = status_of(duckdb.data_chunk_to_arrow(q->options, chunk, batch));
    duckdb.destroy_data_chunk(&chunk);
    return status;
}
