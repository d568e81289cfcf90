/* The reader of text whose cells have separators between them, such as CSV. */
#include "source/json_line.h"
#include "source/reader.h"
#include "source/row_names.h"

enum { MAX_LINES_SKIPPED = 1000 };

/* JSON that is not in lines has no header, and that is the better thing to say of it. */
static sb_status find_header(const source_request *request, source *from)
{
    const char *json_fault = json_line_explain(rows_ahead(&from->rows));
    sb_status miss = header_find(from->memory, &from->rows, request, &from->header);
    if (!json_fault || !status_shows_damage(miss)) {
        return miss;
    }
    sb_status_free(miss);
    return REFUSE("%s: %s", request->path, json_fault);
}

static sb_status open_delimited(const source_request *request, source *from)
{
    row_reader *r = &from->rows;
    file_header *header = &from->header;
    r->has_quotes = request->dialect->quotes;
    r->has_backslashes = request->dialect->escape == ESCAPE_BACKSLASH;
    r->trusts_quotes = request->trusts_quotes;
    SB_TRY(find_header(request, from));
    r->header_cells = header->names.count;
    sb_status status = row_names_find(from->memory, r, header);
    SB_TRY(status_at(status, "%s:%" PRId64, request->path, r->line));
    r->header_cells = header->names.count;
    reader_note_place(from);
    return SB_OK;
}

/* Skips lines until one has a row's number of cells. A seek may have landed inside a quoted cell,
 * whose lines are unlikely to have that many. */
static sb_status skip_to_likely_row(source *from)
{
    row_reader *r = &from->rows;
    for (int i = 0; i < MAX_LINES_SKIPPED && rows_next(r); i++) {
        SB_TRY(rows_split(r, from->header.separator));
        if (rows_is_blank(r) || (!r->bad_quotes && r->cell_count == from->header.own_count)) {
            rows_put_back(r);
            break;
        }
    }
    return SB_OK;
}

static sb_status seek_row(source *from, bool is_exact)
{
    SB_TRY(rows_seek(&from->rows, from->left.begin));
    SB_TRY(is_exact ? SB_OK : skip_to_likely_row(from));
    reader_note_place(from);
    return SB_OK;
}

/* Whether the current row is the header again, as in concatenated files. */
static bool repeats_header(const source *from)
{
    const file_header *header = &from->header;
    const span *names = header->names.items + header->has_row_names;
    bool repeats = from->rows.cell_count == header->own_count - header->has_row_names;
    for (int64_t i = 0; repeats && i < from->rows.cell_count; i++) {
        repeats = span_equals(from->rows.cells[i], names[i]);
    }
    return repeats;
}

static void count_blank_row(source *from)
{
    if (from->rows.cell_count == from->header.own_count && from->blank_count++ == 0) {
        from->first_blank_line = from->line;
    }
}

static sb_status next_row(source *from, bool *has_row)
{
    row_reader *r = &from->rows;
    while (!*has_row && reader_next_line(from)) {
        SB_TRY(rows_split(r, from->header.separator));
        from->cells = r->cells;
        reader_note_place(from);
        if (rows_is_blank(r)) {
            count_blank_row(from);
        } else {
            *has_row = !repeats_header(from);
        }
    }
    return SB_OK;
}

static sb_status refuse_quotes(const row_reader *r)
{
    if (rows_has_unread_backslash(r)) {
        return REFUSE("cell %" PRId64 ": %s: " BACKSLASH_ADVICE, r->suspect_cell, r->bad_quotes);
    }
    return REFUSE("cell %" PRId64 ": %s; inside quotes, write a quote as %s, or set quotes: false "
                  "if they are part of the text",
                  r->suspect_cell, r->bad_quotes,
                  r->has_backslashes ? "\\\" (under data.escape: backslash)" : "\"\"");
}

static sb_status check_row(const source *from)
{
    const row_reader *r = &from->rows;
    if (r->bad_quotes) {
        return refuse_quotes(r);
    }
    if (r->cell_count == from->header.own_count) {
        return SB_OK;
    }
    return REFUSE("the row has %" PRId64 " cells, and should have %" PRId64 "; %s", r->cell_count,
                  from->header.own_count,
                  rows_has_unread_backslash(r)
                      ? BACKSLASH_ADVICE
                      : "mend it, put quotes around a cell that holds the separator, or let "
                        "data.max_bad_rows leave it out");
}

const source_reader DELIMITED_READER = {open_delimited, seek_row, next_row, check_row};
