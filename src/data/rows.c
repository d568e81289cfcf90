/* The tokenizer. The buffer always reaches further than the longest row allowed, or to the end of
 * the file, so a row is never split across two reads. */
#include "data/rows.h"

#include "core/numbers.h"

enum { LOOKAHEAD_BYTES = MAX_ROW_BYTES + 2, BUFFER_BYTES = 3 * MAX_ROW_BYTES, MAX_CELLS = 1 << 20 };

static sb_status refill(row_reader *r)
{
    int64_t kept = r->filled - r->next_row;
    if (r->is_drained || kept >= LOOKAHEAD_BYTES) {
        return SB_OK;
    }
    memmove(r->buffer, r->next_row, (size_t)kept);
    int64_t wanted = BUFFER_BYTES - kept;
    int64_t got = 0;
    SB_TRY(stream_read(r->source, r->buffer + kept, wanted, &got));
    r->is_drained = got < wanted;
    r->next_row = r->buffer;
    r->filled = r->buffer + kept + got;
    *r->filled = '\0';
    return SB_OK;
}

sb_status rows_open(arena *memory, const char *path, row_reader *r)
{
    *r = (row_reader){.memory = memory, .path = path, .next_line = 1};
    SB_TRY(stream_open(memory, path, &r->source));
    SB_TRY(RESERVE(memory, r->buffer, BUFFER_BYTES + 1));
    SB_TRY(RESERVE(memory, r->unescaped, BUFFER_BYTES));
    r->next_row = r->filled = r->buffer;
    SB_TRY(refill(r));

    const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(r->next_row, byte_order_mark, strlen(byte_order_mark)) == 0) {
        r->next_row += strlen(byte_order_mark);
    }
    return SB_OK;
}

sb_status rows_next(row_reader *r, bool *has_row)
{
    SB_TRY(refill(r));
    r->row = r->next_row;
    r->line = r->next_line;
    *has_row = r->row < r->filled;
    return SB_OK;
}

static bool ends_cell(char byte, char separator)
{
    return byte == separator || byte == '\n' || byte == '\r' || byte == '\0';
}

static const char *skip_spaces(const char *at)
{
    while (*at == ' ') {
        at++;
    }
    return at;
}

/* Copies the cell that opens at `quote` to `*copy`, with "" as one quote. Returns its end. */
static const char *read_quoted(row_reader *r, const char *quote, char separator, char **copy)
{
    const char *at = quote + 1;
    for (; *at && (at[0] != '"' || at[1] == '"'); at += *at == '"' ? 2 : 1) {
        r->next_line += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
        *(*copy)++ = *at;
    }
    if (!*at) {
        r->bad_quotes = "a quote is never closed";
        return at;
    }
    at = skip_spaces(at + 1);
    if (!ends_cell(*at, separator)) {
        r->bad_quotes = "text follows a closing quote";
    }
    return at;
}

static const char *read_cell(row_reader *r, const char *start, char separator, char **copy,
                             span *cell)
{
    const char *at = skip_spaces(start);
    if (*at == '"') {
        const char *copied = *copy;
        at = read_quoted(r, at, separator, copy);
        *cell = span_trim((span){copied, *copy - copied});
        return at;
    }
    while (!ends_cell(*at, separator)) {
        at++;
    }
    *cell = span_trim((span){start, at - start});
    return at;
}

static sb_status end_row(row_reader *r, const char *end)
{
    if (!*end && end < r->filled) {
        return REFUSE("%s:%" PRId64 ": holds a NUL byte, so it is not text that can be read; save "
                      "UTF-16, spreadsheet and Parquet files as UTF-8 CSV, and compress with gzip",
                      r->path, r->line);
    }
    if (end - r->row > MAX_ROW_BYTES || r->cell_count > MAX_CELLS) {
        return REFUSE("%s:%" PRId64 ": the row passes the limit of %s or %d cells", r->path,
                      r->line, text_of_bytes(MAX_ROW_BYTES).text, MAX_CELLS);
    }
    r->next_row = end + (end[0] == '\r' && end[1] == '\n') + (end < r->filled);
    return SB_OK;
}

sb_status rows_split(row_reader *r, char separator)
{
    r->cell_count = 0;
    r->bad_quotes = NULL;
    r->next_line = r->line + 1;
    char *copy = r->unescaped;
    for (const char *at = r->row;; at++) {
        SB_TRY(RESERVE(r->memory, r->cells, r->cell_count + 1));
        at = read_cell(r, at, separator, &copy, &r->cells[r->cell_count++]);
        if (r->bad_quotes) {
            r->next_line = r->line + 1;
            return end_row(r, r->row + strcspn(r->row, "\r\n"));
        }
        if (*at != separator || r->cell_count > MAX_CELLS) {
            return end_row(r, at);
        }
    }
}

bool rows_is_blank(const row_reader *r)
{
    for (int64_t i = 0; i < r->cell_count; i++) {
        if (r->cells[i].length > 0) {
            return false;
        }
    }
    return !r->bad_quotes;
}
