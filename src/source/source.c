/* Reads a data file's rows through the tokenizer or the Parquet reader. */
#include "source/source.h"

#include <assert.h>

enum { MAX_LINES_SKIPPED = 1000 };

static bool is_parquet(const source *from)
{
    return from->kind == SOURCE_PARQUET;
}

static sb_status open_parquet(arena *memory, const source_request *request, source *from)
{
    column_finder finder;
    SB_TRY(parquet_open(memory, from->file, &from->parquet));
    SB_TRY(columns_locate(memory, request->columns, from->parquet.names, &finder));
    from->header = (file_header){.names = from->parquet.names, .positions = finder.positions};
    from->left = (range){0, from->parquet.row_count};
    from->next_line = 1;
    return columns_require(&finder, from->header.names);
}

static sb_status open_text(arena *memory, const source_request *request, source *from)
{
    byte_stream *bytes = NULL;
    if (request->dialect->format == FORMAT_PARQUET) {
        return REFUSE("%s: is not Parquet; remove data.format to read text", request->path);
    }
    SB_TRY(byte_stream_open(memory, from->file, from->kind, &bytes));
    SB_TRY(status_at(rows_open(memory, bytes, request->dialect->quotes, &from->rows), "%s",
                     request->path));
    from->rows.trusts_quotes = request->trusts_quotes;
    SB_TRY(header_find(memory, &from->rows, request, &from->header));
    from->rows.header_cells = from->header.names.count;
    from->left = (range){rows_offset(&from->rows),
                         from->kind == SOURCE_PLAIN ? from->file->bytes : INT64_MAX};
    from->next_line = from->rows.next_line;
    return SB_OK;
}

sb_status source_open(arena *memory, const source_request *request, source *from)
{
    *from = (source){.column_count = request->columns.count};
    SB_TRY(file_open(memory, request->path, FILE_READ, &from->file));
    SB_TRY(source_kind_of(from->file, &from->kind));
    return is_parquet(from) ? status_at(open_parquet(memory, request, from), "%s", request->path)
                            : open_text(memory, request, from);
}

source source_in_memory(const column_finder *finder, int64_t cell_count)
{
    return (source){.header = {.separator = span_of(","),
                               .names.count = cell_count,
                               .positions = finder->positions},
                    .column_count = finder->wanted.count,
                    .rows.cell_count = cell_count};
}

/* After a seek, skips lines until one has a row's number of cells. The seek may have landed inside
 * a quoted cell, whose lines are unlikely to have that many. */
static sb_status skip_to_likely_row(source *from)
{
    row_reader *r = &from->rows;
    for (int i = 0; i < MAX_LINES_SKIPPED && rows_next(r); i++) {
        SB_TRY(rows_split(r, from->header.separator));
        if (rows_is_blank(r) || (!r->bad_quotes && r->cell_count == from->header.names.count)) {
            rows_put_back(r);
            break;
        }
    }
    return SB_OK;
}

sb_status source_narrow(source *from, int64_t segment, int64_t segment_count, int64_t start)
{
    assert(!from->cells);
    range all = from->left;
    range own = range_share(range_size(all), segment, segment_count);
    from->left = (range){start > 0 ? start : all.begin + own.begin, all.begin + own.end};
    if (segment == 0 || is_parquet(from)) {
        return SB_OK;
    }
    from->line = 1;
    if (from->left.begin > all.begin) {
        SB_TRY(rows_seek(&from->rows, from->left.begin));
        if (start <= 0) {
            SB_TRY(skip_to_likely_row(from));
        }
    }
    from->next_line = from->rows.next_line = 1;
    from->left.begin = rows_offset(&from->rows);
    return SB_OK;
}

static sb_status next_of_parquet(source *from, bool *has_row)
{
    const parquet *p = &from->parquet;
    from->line = from->next_line;
    *has_row = from->left.begin < from->left.end;
    if (!*has_row) {
        return SB_OK;
    }
    if (!from->cells) {
        SB_TRY(RESERVE(p->memory, from->cells, p->names.count));
        SB_TRY(
            parquet_select(p, (size_list){from->header.positions, from->column_count}, from->left));
    }
    from->left.begin++;
    from->next_line++;
    return parquet_read_row(p, from->cells);
}

/* Whether the current row is the header again, as in concatenated files. */
static bool repeats_header(const source *from)
{
    span_list names = from->header.names;
    bool repeats = from->rows.cell_count == names.count;
    for (int64_t i = 0; repeats && i < names.count; i++) {
        repeats = span_equals(from->rows.cells[i], names.items[i]);
    }
    return repeats;
}

static void count_blank_row(source *from)
{
    if (from->rows.cell_count == from->header.names.count && from->blank_count++ == 0) {
        from->first_blank_line = from->line;
    }
}

static sb_status next_of_text(source *from, bool *has_row)
{
    row_reader *r = &from->rows;
    *has_row = false;
    while (!*has_row && from->left.begin < from->left.end && rows_next(r)) {
        from->line = r->line;
        SB_TRY(rows_split(r, from->header.separator));
        from->cells = r->cells;
        from->next_line = r->next_line;
        from->left.begin = rows_offset(r);
        if (rows_is_blank(r)) {
            count_blank_row(from);
        } else {
            *has_row = !repeats_header(from);
        }
    }
    return SB_OK;
}

/* A write during reading is reported in place of any other error, which it may have caused. */
static sb_status check_unchanged(const source *from)
{
    return file_was_written(from->file) ? source_refuse_change() : SB_OK;
}

sb_status source_next(source *from, bool *has_row)
{
    sb_status status =
        is_parquet(from) ? next_of_parquet(from, has_row) : next_of_text(from, has_row);
    return status || !*has_row ? status_first(check_unchanged(from), status) : SB_OK;
}

sb_status source_check_row(const source *from)
{
    const row_reader *r = &from->rows;
    if (r->bad_quotes) {
        return REFUSE("cell %" PRId64 ": %s; inside quotes, write a quote as \"\", or set quotes: "
                      "false if they are part of the text",
                      r->suspect_cell, r->bad_quotes);
    }
    if (!is_parquet(from) && r->cell_count != from->header.names.count) {
        return REFUSE("the row has %" PRId64 " cells, and should have %" PRId64
                      "; mend it, put quotes around a cell that holds the separator, or let "
                      "data.max_bad_rows leave it out",
                      r->cell_count, from->header.names.count);
    }
    return SB_OK;
}

sb_status source_at(const source *from, sb_status status)
{
    return status ? status_at(status_first(check_unchanged(from), status), "%s:%" PRId64,
                              from->file->path, from->line)
                  : SB_OK;
}

const char *source_list_separator(const source *from, int64_t column)
{
    return is_parquet(from) && from->parquet.is_list[from->header.positions[column]]
               ? PARQUET_LIST_SEPARATOR
               : NULL;
}

decimal_mark source_decimal_mark(const source *from, const dialect *d)
{
    bool has_commas = span_equals(from->header.separator, span_of(","));
    return is_parquet(from) || (d->decimal_mark == MARK_AUTO && has_commas) ? MARK_POINT
                                                                            : d->decimal_mark;
}
