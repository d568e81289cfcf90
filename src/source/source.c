/* Chooses a data file's reader, and does what is the same for all: the columns of folders, empty
 * files, segments and errors. */
#include "source/source.h"

#include <assert.h>

#include "source/json_line.h"
#include "source/partition.h"
#include "source/reader.h"

static sb_status open_text(source *from)
{
    byte_stream *bytes = NULL;
    SB_TRY(byte_stream_open(from->memory, from->file, from->kind, &bytes));
    SB_TRY(rows_open(from->memory, bytes, &from->rows));
    from->left.end = from->kind == SOURCE_PLAIN ? from->file->bytes : INT64_MAX;
    return SB_OK;
}

static sb_status choose_reader(const dialect *d, source *from)
{
    SB_TRY(source_kind_of(from->file, &from->kind));
    if (source_kind_is_table(from->kind)) {
        from->reader = from->kind == SOURCE_FRAME ? &FRAME_READER : &PARQUET_READER;
        return SB_OK;
    }
    if (d->format == FORMAT_PARQUET && from->file->bytes > 0) {
        return REFUSE("%s: is not Parquet; remove data.format to read text", from->file->path);
    }
    bool is_json = false;
    SB_TRY(status_at(open_text(from), "%s", from->file->path));
    SB_TRY(json_line_detect(rows_ahead(&from->rows), from->rows.is_drained, &is_json));
    from->reader = is_json ? &JSON_READER : &DELIMITED_READER;
    return SB_OK;
}

static sb_status open_reader(const source_request *request, const partition *folders, source *from)
{
    SCOPED_ARENA(scratch);
    source_request own = *request;
    own.columns = (name_list){0};
    for (int64_t i = 0; i < request->columns.count; i++) {
        const char *name = request->columns.items[i];
        if (spans_find(folders->keys, span_of(name)) < 0) {
            SB_TRY(names_add(&scratch, &own.columns, name));
        }
    }
    own.needs_others &= folders->keys.count == 0 || own.columns.count == 0;
    return from->reader->open(&own, from);
}

/* A column of the file itself wins over a folder's. */
static sb_status add_folder_columns(const partition *folders, source *from)
{
    span_list own = from->header.names;
    span_list all = {.count = own.count};
    SB_TRY(RESERVE(from->memory, all.items, own.count + folders->keys.count));
    SB_TRY(RESERVE(from->memory, from->folder_cells, folders->keys.count));
    memcpy(all.items, own.items, (size_t)own.count * sizeof *own.items);
    for (int64_t i = 0; i < folders->keys.count; i++) {
        if (spans_find(own, folders->keys.items[i]) < 0) {
            from->folder_cells[all.count - own.count] = folders->values[i];
            all.items[all.count++] = folders->keys.items[i];
        }
    }
    from->header.names = all;
    from->header.own_count = own.count;
    return SB_OK;
}

static sb_status locate_columns(name_list wanted, source *from)
{
    column_finder finder;
    size_list *own = &from->own_columns;
    SB_TRY(columns_locate(from->memory, wanted, from->header.names, &finder));
    SB_TRY(columns_require(&finder, from->header.names));
    SB_TRY(RESERVE(from->memory, own->items, wanted.count));
    from->header.positions = finder.positions;
    for (int64_t i = 0; i < wanted.count; i++) {
        if (finder.positions[i] < from->header.own_count) {
            own->items[own->count++] = finder.positions[i];
        }
    }
    return SB_OK;
}

static sb_status make_empty(name_list wanted, source *from)
{
    from->is_empty = true;
    from->is_list = NULL;
    from->left = (range){0};
    from->header = (file_header){.separator = span_of(",")};
    SB_TRY(spans_of_names(from->memory, wanted, &from->header.names));
    SB_TRY(RESERVE(from->memory, from->header.positions, wanted.count));
    for (int64_t i = 0; i < wanted.count; i++) {
        from->header.positions[i] = i;
    }
    return SB_OK;
}

sb_status source_open(arena *memory, const source_request *request, source *from)
{
    partition folders;
    *from = (source){.memory = memory, .next_line = 1};
    SB_TRY(file_open(memory, request->path, FILE_READ, &from->file));
    from->path = from->file->path;
    SB_TRY(partition_of_path(memory, request->path, &folders));
    SB_TRY(choose_reader(request->dialect, from));
    SB_TRY(open_reader(request, &folders, from));
    if (from->header.names.count == 0 && !from->json) {
        return make_empty(request->columns, from);
    }
    SB_TRY(add_folder_columns(&folders, from));
    return status_at(locate_columns(request->columns, from), "%s", request->path);
}

sb_status source_open_stream(arena *memory, arrow_stream *stream, name_list columns, source *from)
{
    *from = (source){memory, .kind = SOURCE_FRAME, .reader = &STREAM_READER, .stream = stream,
                     .next_line = 1};
    SB_TRY(arrow_stream_require(stream));
    SB_TRY(frame_name_of(memory, "data", 1, &from->path));
    SB_TRY(from->reader->open(&(source_request){from->path, .columns = columns}, from));
    from->header.own_count = from->header.names.count;
    return status_at(locate_columns(columns, from), "%s", from->path);
}

source source_in_memory(const column_finder *finder, int64_t cell_count)
{
    return (source){.header = {.separator = span_of(","),
                               .names.count = cell_count,
                               .own_count = cell_count,
                               .positions = finder->positions},
                    .reader = &DELIMITED_READER,
                    .rows.cell_count = cell_count};
}

sb_status source_narrow(source *from, int64_t segment, int64_t segment_count, int64_t start)
{
    assert(!from->cells);
    range all = from->left;
    range own = range_share(range_size(all), segment, segment_count);
    from->left = (range){start > 0 ? start : all.begin + own.begin, all.begin + own.end};
    if (segment == 0) {
        return SB_OK;
    }
    from->line = 1;
    SB_TRY(from->left.begin > all.begin ? from->reader->seek(from, start > 0) : SB_OK);
    from->next_line = from->rows.next_line = 1;
    return SB_OK;
}

/* A write during reading is reported in place of any other error, which it may have caused. */
static sb_status check_unchanged(const source *from)
{
    return from->file && file_was_written(from->file) ? source_refuse_change() : SB_OK;
}

sb_status source_next(source *from, bool *has_row)
{
    *has_row = false;
    sb_status status = from->reader->next(from, has_row);
    return status || !*has_row ? status_first(check_unchanged(from), status) : SB_OK;
}

double source_fraction_read(const source *from)
{
    const row_reader *r = &from->rows;
    if (from->left.begin >= from->left.end || source_kind_is_divisible(from->kind)) {
        return from->left.end > 0 ? (double)from->left.begin / (double)from->left.end : 1;
    }
    double of_text =
        (double)from->left.begin / (double)(r->buffer_offset + (r->filled - r->buffer));
    return of_text * (double)byte_stream_used(r->source) / (double)from->file->bytes;
}

sb_status source_check_row(const source *from)
{
    return from->reader->check_row ? from->reader->check_row(from) : SB_OK;
}

bool source_suggests_backslash(const source *from)
{
    return from->reader == &DELIMITED_READER && rows_has_unread_backslash(&from->rows);
}

sb_status source_at(const source *from, sb_status status)
{
    return status ? status_at(status_first(check_unchanged(from), status), PLACE,
                              PLACE_OF(from->path, from->line))
                  : SB_OK;
}

const double *source_numbers(const source *from, int64_t column)
{
    int64_t position = from->header.positions[column];
    return from->table && position < from->header.own_count
               ? arrow_table_numbers(from->table, position)
               : NULL;
}

const char *source_list_separator(const source *from, int64_t column)
{
    int64_t position = from->header.positions[column];
    return from->is_list && position < from->header.own_count && from->is_list[position]
               ? TYPED_LIST_SEPARATOR
               : NULL;
}

decimal_mark source_decimal_mark(const source *from, const dialect *d)
{
    bool has_commas = span_equals(from->header.separator, span_of(","));
    return from->reader != &DELIMITED_READER || (d->decimal_mark == MARK_AUTO && has_commas)
               ? MARK_POINT
               : d->decimal_mark;
}
