/* Reads Parquet through DuckDB, which casts every value to the text that a CSV file would have. */
#include "source/parquet.h"

#ifndef HAVE_DUCKDB

static sb_status refuse_parquet(void)
{
    return REFUSE("is Parquet, which this build cannot read; install DuckDB's C library "
                  "(scripts/install-duckdb, or conda-forge's libduckdb-devel), and run configure "
                  "again");
}

sb_status parquet_open(arena *memory, const file *f, parquet *p)
{
    (void)f;
    *p = (parquet){.memory = memory};
    return refuse_parquet();
}

sb_status parquet_select(const parquet *p, size_list columns, range rows)
{
    (void)p;
    (void)columns;
    (void)rows;
    return refuse_parquet();
}

sb_status parquet_read_row(const parquet *p, span *cells)
{
    (void)p;
    (void)cells;
    return refuse_parquet();
}

#else

#include <assert.h>
#include <duckdb.h>

#include "base/writer.h"

/* DuckDB gets one thread, since other ranks use the other cores, and may download nothing. */
static const char *const SETTINGS[][2] = {{"threads", "1"},
                                          {"autoinstall_known_extensions", "false"},
                                          {"autoload_known_extensions", "false"}};

/* The file is named by its descriptor, since DuckDB would expand wildcards in a path. */
#define READ_FILE "read_parquet('/dev/fd/%d'"

typedef struct parquet_engine {
    int descriptor;
    duckdb_database database;
    duckdb_connection connection;
    duckdb_prepared_statement statement;
    duckdb_pending_result pending;
    duckdb_result result;
    duckdb_data_chunk chunk;
    idx_t chunk_rows;
    idx_t next_row; /* in the chunk */
    duckdb_type *types;
    size_list columns;
    range rows;
    duckdb_string_t **texts; /* of each selected column in the chunk */
    uint64_t **validity;
} parquet_engine;

static void end_query(parquet_engine *e)
{
    duckdb_destroy_data_chunk(&e->chunk);
    duckdb_destroy_result(&e->result);
    duckdb_destroy_pending(&e->pending);
    duckdb_destroy_prepare(&e->statement);
    e->chunk_rows = e->next_row = 0;
}

static void close_engine(void *engine)
{
    parquet_engine *e = engine;
    end_query(e);
    duckdb_disconnect(&e->connection);
    duckdb_close(&e->database);
}

static sb_status cannot_read(const char *why)
{
    why = why ? why : "it ends early";
    return REFUSE("the Parquet data is cut off, damaged or of an unknown kind: %.*s",
                  (int)strcspn(why, "\n"), why);
}

static sb_status start_engine(parquet_engine *e)
{
    duckdb_config config = NULL;
    bool is_ok = duckdb_create_config(&config) == DuckDBSuccess;
    for (int i = 0; is_ok && i < COUNT_OF(SETTINGS); i++) {
        is_ok = duckdb_set_config(config, SETTINGS[i][0], SETTINGS[i][1]) == DuckDBSuccess;
    }
    is_ok = is_ok && duckdb_open_ext(NULL, &e->database, config, NULL) == DuckDBSuccess &&
            duckdb_connect(e->database, &e->connection) == DuckDBSuccess;
    duckdb_destroy_config(&config);
    return is_ok ? SB_OK : status_new(SB_ERROR_MEMORY, "cannot start DuckDB to read Parquet");
}

static sb_status start_query(parquet_engine *e, const char *query)
{
    end_query(e);
    if (duckdb_prepare(e->connection, query, &e->statement) != DuckDBSuccess) {
        return cannot_read(duckdb_prepare_error(e->statement));
    }
    if (duckdb_pending_prepared_streaming(e->statement, &e->pending) != DuckDBSuccess) {
        return cannot_read(duckdb_pending_error(e->pending));
    }
    return duckdb_execute_pending(e->pending, &e->result) == DuckDBSuccess
               ? SB_OK
               : cannot_read(duckdb_result_error(&e->result));
}

static sb_status fetch_chunk(parquet_engine *e)
{
    duckdb_destroy_data_chunk(&e->chunk);
    e->chunk = duckdb_stream_fetch_chunk(e->result);
    e->chunk_rows = e->chunk ? duckdb_data_chunk_get_size(e->chunk) : 0;
    e->next_row = 0;
    return e->chunk_rows > 0 ? SB_OK : cannot_read(duckdb_result_error(&e->result));
}

static sb_status list_columns(parquet *p)
{
    parquet_engine *e = p->engine;
    const char *query = NULL;
    SB_TRY(arena_print(p->memory, &query, "SELECT * FROM " READ_FILE ") LIMIT 0", e->descriptor));
    SB_TRY(start_query(e, query));
    p->names.count = (int64_t)duckdb_column_count(&e->result);
    SB_TRY(RESERVE(p->memory, p->names.items, p->names.count));
    SB_TRY(RESERVE(p->memory, p->is_list, p->names.count));
    SB_TRY(RESERVE(p->memory, e->types, p->names.count));
    for (int64_t i = 0; i < p->names.count; i++) {
        const char *name = NULL;
        SB_TRY(arena_print(p->memory, &name, "%s", duckdb_column_name(&e->result, (idx_t)i)));
        p->names.items[i] = span_trim(span_of(name));
        e->types[i] = duckdb_column_type(&e->result, (idx_t)i);
        p->is_list[i] = e->types[i] == DUCKDB_TYPE_LIST;
    }
    return SB_OK;
}

static sb_status count_rows(parquet *p)
{
    parquet_engine *e = p->engine;
    const char *query = NULL;
    SB_TRY(arena_print(p->memory, &query, "SELECT count(*) FROM " READ_FILE ")", e->descriptor));
    SB_TRY(start_query(e, query));
    SB_TRY(fetch_chunk(e));
    p->row_count = *(int64_t *)duckdb_vector_get_data(duckdb_data_chunk_get_vector(e->chunk, 0));
    return SB_OK;
}

sb_status parquet_open(arena *memory, const file *f, parquet *p)
{
    *p = (parquet){.memory = memory};
    SB_TRY(RESERVE(memory, p->engine, 1));
    p->engine->descriptor = f->descriptor;
    SB_TRY(arena_defer(memory, close_engine, p->engine));
    SB_TRY(start_engine(p->engine));
    SB_TRY(list_columns(p));
    return count_rows(p);
}

/* Writes the SQL that casts a column to text. NaN, pandas's missing number, becomes NULL. */
static void write_as_text(FILE *to, int64_t column, duckdb_type type)
{
    if (type == DUCKDB_TYPE_LIST) {
        fprintf(to, "array_to_string(c%" PRId64 "::VARCHAR[], '" PARQUET_LIST_SEPARATOR "')",
                column);
    } else if (type == DUCKDB_TYPE_FLOAT || type == DUCKDB_TYPE_DOUBLE) {
        fprintf(to, "nullif(c%" PRId64 ", 'nan')::VARCHAR", column);
    } else {
        fprintf(to, "c%" PRId64 "::VARCHAR", column);
    }
}

/* Writes the query. Columns are renamed c0, c1 and so on, so no name from the file enters SQL. */
static bool write_selection(FILE *to, const void *subject)
{
    const parquet *p = subject;
    const parquet_engine *e = p->engine;
    bool is_whole = range_size(e->rows) == p->row_count;
    for (int64_t i = 0; i < e->columns.count; i++) {
        fputs(i ? ", " : "SELECT ", to);
        write_as_text(to, e->columns.items[i], e->types[e->columns.items[i]]);
    }
    fprintf(to, " FROM " READ_FILE "%s) AS t(", e->descriptor,
            is_whole ? "" : ", file_row_number = true");
    for (int64_t number = 0; number < p->names.count; number++) {
        fprintf(to, "%sc%" PRId64, number ? ", " : "", number);
    }
    fputc(')', to);
    if (!is_whole) {
        fprintf(to, " WHERE file_row_number >= %" PRId64 " AND file_row_number < %" PRId64,
                e->rows.begin, e->rows.end);
    }
    return !ferror(to);
}

sb_status parquet_select(const parquet *p, size_list columns, range rows)
{
    parquet_engine *e = p->engine;
    assert(!e->texts);
    span query;
    e->columns = columns;
    e->rows = rows;
    SB_TRY(RESERVE(p->memory, e->texts, columns.count));
    SB_TRY(RESERVE(p->memory, e->validity, columns.count));
    SB_TRY(write_to_text(p->memory, write_selection, p, &query));
    return start_query(e, query.data);
}

/* NULL is an empty cell. */
static span next_text(const parquet_engine *e, int64_t selected)
{
    if (!duckdb_validity_row_is_valid(e->validity[selected], e->next_row)) {
        return (span){"", 0};
    }
    const duckdb_string_t *text = &e->texts[selected][e->next_row];
    bool is_inlined = duckdb_string_is_inlined(*text);
    return (span){is_inlined ? text->value.inlined.inlined : text->value.pointer.ptr,
                  text->value.inlined.length};
}

sb_status parquet_read_row(const parquet *p, span *cells)
{
    parquet_engine *e = p->engine;
    assert(e->texts);
    if (e->next_row == e->chunk_rows) {
        SB_TRY(fetch_chunk(e));
        for (int64_t i = 0; i < e->columns.count; i++) {
            duckdb_vector column = duckdb_data_chunk_get_vector(e->chunk, (idx_t)i);
            e->texts[i] = duckdb_vector_get_data(column);
            e->validity[i] = duckdb_vector_get_validity(column);
        }
    }
    for (int64_t i = 0; i < e->columns.count; i++) {
        cells[e->columns.items[i]] = span_trim(next_text(e, i));
    }
    e->next_row++;
    return SB_OK;
}

#endif
