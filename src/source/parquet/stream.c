/* Writes the queries for a Parquet file, and gives their results the interface of a stream. */
#include "source/parquet/stream.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/writer.h"
#include "source/parquet/decimals.h"

/* The file is named by a descriptor, since DuckDB would expand wildcards in a path. */
#define FROM_FILE " FROM read_parquet('/dev/fd/%d', file_row_number = true)"

static int code_of_status(parquet_stream *s, sb_status status)
{
    if (!status) {
        return 0;
    }
    s->failure = *status;
    sb_status_free(status);
    return s->failure.code == SB_ERROR_MEMORY ? ENOMEM : EIO;
}

static sb_status describe(parquet_stream *s, arrow_schema *schema)
{
    SCOPED_ARENA(scratch);
    name_list names = {0};
    for (int64_t i = 0; i < s->fields.count; i++) {
        SB_TRY(names_add(&scratch, &names, s->footer.names.items[s->fields.items[i]]));
    }
    SB_TRY(parquet_query_describe(&s->query, names.items, schema));
    sb_status status = SB_OK;
    for (int64_t i = 0; !status && i < s->footer.decimal_count; i++) {
        wide_decimal d = s->footer.decimals[i];
        int64_t child = s->children[d.field];
        status = child < 0 ? SB_OK : wide_decimal_describe(d, schema->children[child]);
    }
    if (status) {
        schema->release(schema);
    }
    return status;
}

static sb_status fetch(parquet_stream *s, arrow_array *batch)
{
    SB_TRY(parquet_query_fetch(&s->query, batch));
    s->next_row += batch->length;
    sb_status status = batch->release ? page_checker_advance(&s->checker, s->next_row) : SB_OK;
    for (int64_t i = 0; !status && batch->release && i < s->footer.decimal_count; i++) {
        wide_decimal d = s->footer.decimals[i];
        int64_t child = s->children[d.field];
        status = child < 0
                     ? SB_OK
                     : wide_decimal_convert(s->memory, d, batch->children[child], &s->widened[i]);
    }
    if (status) {
        batch->release(batch);
    }
    return status;
}

static int get_schema(arrow_stream *stream, arrow_schema *schema)
{
    return code_of_status(stream->private_data, describe(stream->private_data, schema));
}

static int get_next(arrow_stream *stream, arrow_array *batch)
{
    return code_of_status(stream->private_data, fetch(stream->private_data, batch));
}

static const char *get_last_error(arrow_stream *stream)
{
    return ((const parquet_stream *)stream->private_data)->failure.message;
}

static void release(arrow_stream *stream)
{
    stream->release = NULL;
}

/* Fields go by their numbers, so no name from the file enters SQL. */
static bool write_selection(FILE *to, const void *subject)
{
    const parquet_stream *s = subject;
    for (int64_t i = 0; i < s->fields.count; i++) {
        int64_t number = s->fields.items[i];
        fprintf(to, "%s#%" PRId64 "%s", i ? ", " : "SELECT ", number + 1,
                s->is_cast[number] ? "::VARCHAR" : "");
    }
    fprintf(to, FROM_FILE, s->descriptor);
    if (range_size(s->rows) == 0) {
        fputs(" LIMIT 0", to);
    } else if (range_size(s->rows) < s->row_count) {
        fprintf(to, " WHERE file_row_number >= %" PRId64 " AND file_row_number < %" PRId64,
                s->rows.begin, s->rows.end);
    }
    return !ferror(to);
}

sb_status parquet_stream_select(parquet_stream *s, size_list fields, range rows)
{
    span sql;
    s->fields = fields;
    s->rows = rows;
    for (int64_t i = 0; i < s->footer.names.count; i++) {
        s->children[i] = -1;
    }
    for (int64_t i = 0; i < fields.count; i++) {
        s->children[fields.items[i]] = i;
    }
    s->next_row = rows.begin;
    s->checker = page_checker_start(s->file, &s->footer, s->children, rows.begin);
    SB_TRY(write_to_text(s->memory, write_selection, s, &sql));
    return parquet_query_start(&s->query, sql.data);
}

/* Arrow's types have no room for the zone of a time of day, and the other two are not read. */
static sb_status find_casts(parquet_stream *s)
{
    const char *sql = NULL;
    SB_TRY(arena_print(s->memory, &sql, "SELECT *" FROM_FILE " LIMIT 0", s->descriptor));
    SB_TRY(parquet_query_start(&s->query, sql));
    if (duckdb.column_count(&s->query.result) != (uint64_t)s->footer.names.count + 1) {
        return REFUSE(PARQUET_DAMAGED "its schema is no tree of columns");
    }
    for (int64_t i = 0; i < s->footer.names.count; i++) {
        int type = duckdb.column_type(&s->query.result, (uint64_t)i);
        s->is_cast[i] = type == DUCKDB_TYPE_TIME_TZ || type == DUCKDB_TYPE_INTERVAL ||
                        type == DUCKDB_TYPE_VARIANT;
    }
    return SB_OK;
}

static sb_status count_rows(parquet_stream *s)
{
    const char *sql = NULL;
    arrow_array batch;
    SB_TRY(arena_print(s->memory, &sql, "SELECT count(*)" FROM_FILE, s->descriptor));
    SB_TRY(parquet_query_start(&s->query, sql));
    SB_TRY(parquet_query_fetch(&s->query, &batch));
    s->row_count = -1;
    if (batch.release) {
        memcpy(&s->row_count, batch.children[0]->buffers[1], sizeof s->row_count);
        batch.release(&batch);
    }
    return s->row_count >= max64(s->footer.stated_rows, 0) ? SB_OK : REFUSE(PARQUET_SHORT);
}

static void close_descriptor(void *descriptor)
{
    close(*(int *)descriptor);
}

static sb_status cannot_amend(void)
{
    return status_new(SB_ERROR_IO, "cannot hold the Parquet footer in memory: %s", strerror(errno));
}

/* DuckDB keeps the footer that it first finds under a path. So the descriptor is a file of the
 * amended footer for the first query, and the real file from then on. */
static sb_status show_amended_footer(parquet_stream *s)
{
    s->descriptor = memfd_create("footer", MFD_CLOEXEC);
    if (s->descriptor < 0) {
        return cannot_amend();
    }
    SB_TRY(arena_defer(s->memory, close_descriptor, &s->descriptor));
    file copy = {.descriptor = s->descriptor, .mode = FILE_CREATE, .path = "a copy of its footer"};
    SB_TRY(file_write(&copy, 0, s->footer.amended.data, s->footer.amended.length));
    SB_TRY(find_casts(s));
    return dup3(s->file->descriptor, s->descriptor, O_CLOEXEC) < 0 ? cannot_amend() : SB_OK;
}

sb_status parquet_stream_open(arena *memory, const file *f, parquet_footer footer,
                              parquet_stream *s)
{
    size_list all = {.count = footer.names.count};
    *s = (parquet_stream){.arrow = {get_schema, get_next, get_last_error, release, s},
                          .memory = memory,
                          .file = f,
                          .footer = footer,
                          .descriptor = f->descriptor};
    SB_TRY(RESERVE(memory, s->is_cast, all.count));
    SB_TRY(RESERVE(memory, s->children, all.count));
    SB_TRY(RESERVE(memory, s->widened, footer.decimal_count));
    SB_TRY(RESERVE(memory, all.items, all.count));
    for (int64_t i = 0; i < all.count; i++) {
        all.items[i] = i;
    }
    bool is_amended = footer.amended.length > 0;
    SB_TRY(parquet_query_open(memory, is_amended, &s->query));
    SB_TRY(is_amended ? show_amended_footer(s) : find_casts(s));
    SB_TRY(count_rows(s));
    return parquet_stream_select(s, all, (range){0, 0});
}
