/* The tokenizer of text files. It reads into one buffer, and splits a row that comes near the
 * buffer's end again after a refill. */
#include "source/rows.h"

#include <assert.h>

#include "base/numbers.h"
#include "job/job.h"
#include "source/stray_quotes.h"

/* A scan reads a block of bytes at a time, and so may read up to a margin past its row. */
enum { BLOCK_BYTES = 64, MARGIN_BYTES = BLOCK_BYTES + MAX_SEPARATOR_BYTES, FIRST_ROOM = 256 << 10 };

/* Keeps the bytes from `row` on, in a larger buffer if they fill half of it, and reads more. */
static sb_status refill(row_reader *r)
{
    int64_t dropped = r->row - r->buffer;
    int64_t kept = r->filled - r->row;
    memmove(r->buffer, r->row, (size_t)kept);
    r->buffer_offset += dropped;
    r->room = max64(r->room, 2 * kept);
    SB_TRY(RESERVE(r->memory, r->buffer, r->room + MARGIN_BYTES));
    SB_TRY(RESERVE(r->memory, r->unescaped, r->room));
    int64_t got = 0;
    SB_TRY(byte_stream_read(r->source, r->buffer + kept, r->room - kept, &got));
    r->is_drained = got < r->room - kept;
    r->row = r->next_row = r->buffer;
    r->filled = r->buffer + kept + got;
    *r->filled = '\0';
    return SB_OK;
}

static sb_status start_at(row_reader *r, int64_t offset)
{
    byte_stream_seek(r->source, offset);
    r->buffer_offset = offset;
    r->row = r->filled = r->buffer;
    r->line = r->next_line = 1;
    return refill(r);
}

sb_status rows_open(arena *memory, byte_stream *source, row_reader *r)
{
    *r = (row_reader){.memory = memory, .source = source, .room = FIRST_ROOM};
    SB_TRY(RESERVE(memory, r->buffer, r->room + MARGIN_BYTES));
    SB_TRY(start_at(r, 0));
    const char byte_order_mark[] = "\xEF\xBB\xBF";
    if (strncmp(r->next_row, byte_order_mark, strlen(byte_order_mark)) == 0) {
        r->next_row += strlen(byte_order_mark);
    }
    return SB_OK;
}

/* Needs no refill: until the end of the text, rows_split leaves a margin of bytes after its row. */
bool rows_next(row_reader *r)
{
    r->row = r->next_row;
    r->line = r->next_line;
    return r->row < r->filled;
}

static inline bool is_separator(const char *at, span separator)
{
    return *at == *separator.data &&
           (separator.length == 1 || memcmp(at, separator.data, (size_t)separator.length) == 0);
}

static inline bool ends_cell(const char *at, span separator)
{
    return is_separator(at, separator) || *at == '\n' || *at == '\r' || *at == '\0';
}

/* A bit for each byte of a block that may end a cell. With this mask, finding a cell's end takes no
 * branch that depends on its length. */
typedef struct end_mask {
    const char *block;
    uint64_t bits;
} end_mask;

/* Sets the bits of the separator's first byte and of all bytes up to '\r', such as NUL and '\n'.
 * The first loop vectorises, and each product moves eight flags into the bits of its top byte. */
static inline end_mask end_mask_at(const char *block, char separator)
{
    const uint64_t gather = UINT64_C(0x0102040810204080);
    uint8_t flags[BLOCK_BYTES];
    for (int i = 0; i < BLOCK_BYTES; i++) {
        flags[i] = (block[i] == separator) | ((unsigned char)block[i] <= '\r');
    }
    end_mask found = {block, 0};
    for (int i = 0; i < BLOCK_BYTES; i += 8) {
        uint64_t eight = 0;
        memcpy(&eight, flags + i, sizeof eight);
        found.bits |= (eight * gather >> 56) << i;
    }
    return found;
}

static inline const char *find_cell_end(end_mask *m, const char *at, span separator)
{
    for (;;) {
        if (at - m->block >= BLOCK_BYTES) {
            *m = end_mask_at(at, *separator.data);
        }
        uint64_t ahead = m->bits >> (at - m->block);
        if (!ahead) {
            at = m->block + BLOCK_BYTES;
            continue;
        }
        at += __builtin_ctzll(ahead);
        if (ends_cell(at, separator)) {
            return at;
        }
        at++;
    }
}

static inline const char *skip_spaces(const char *at, span separator)
{
    while (*at == ' ' && !is_separator(at, separator)) {
        at++;
    }
    return at;
}

/* Whether the byte only says that the next one is text. As for Spark, a backslash escapes a quote
 * or a backslash, and before anything else is text itself. */
static inline bool is_escape(const row_reader *r, const char *at)
{
    return r->has_backslashes ? at[0] == '\\' && (at[1] == '"' || at[1] == '\\')
                              : at[0] == '"' && at[1] == '"';
}

/* Copies the cell that opens at `quote` to `*copy`, without its escapes. Returns its end. */
static const char *read_quoted(row_reader *r, const char *quote, span separator, char **copy)
{
    const char *at = quote + 1;
    while (*at && (*at != '"' || is_escape(r, at))) {
        r->next_line += at[0] == '\n' || (at[0] == '\r' && at[1] != '\n');
        at += is_escape(r, at);
        *(*copy)++ = *at++;
    }
    if (!*at || at - r->row > MAX_ROW_BYTES) {
        r->bad_quotes = "a quote is never closed";
        return at;
    }
    at = skip_spaces(at + 1, separator);
    if (!ends_cell(at, separator)) {
        r->bad_quotes = "text follows a closing quote";
    }
    return at;
}

/* Reads one cell, and returns its end. Most cells have no quote or blank at either end, and take
 * the early return after a single branch. */
static inline const char *read_cell(row_reader *r, end_mask *m, const char *start, span separator,
                                    char **copy, span *cell)
{
    const char *end = find_cell_end(m, start, separator);
    bool is_filled = end > start;
    *cell = (span){start, end - start};
    bool may_open_with_quote_or_blank = (unsigned char)*start <= '"';
    bool may_end_in_blank = (unsigned char)end[-is_filled] <= ' ';
    if (!(is_filled & (may_open_with_quote_or_blank | may_end_in_blank))) {
        return end;
    }
    const char *first = skip_spaces(start, separator);
    if (*first == '"' && r->has_quotes) {
        const char *copied = *copy;
        int64_t next_line = r->next_line;
        end = read_quoted(r, first, separator, copy);
        if (r->bad_quotes || r->next_line > next_line) {
            r->suspect_cell = cell - r->cells + 1;
        }
        *cell = (span){copied, *copy - copied};
        *m = end_mask_at(end, *separator.data);
    }
    *cell = span_trim(*cell);
    return end;
}

/* Why a row of several lines is really several rows, or NULL. Until the header is found, a row of
 * one cell is a title and is not checked. */
static const char *fault_of_long_row(const row_reader *r, const char *end, span separator)
{
    span row = {r->row, end - r->row};
    int64_t cell_count = r->header_cells ? r->header_cells : r->cell_count;
    if (r->trusts_quotes || (!r->header_cells && cell_count == 1)) {
        return NULL;
    }
    if (!r->has_backslashes && quotes_need_backslashes(row, separator, cell_count)) {
        return "a quote is not closed on its line";
    }
    return quotes_swallow_rows(row, separator, cell_count)
               ? "a stray quote swallows the next lines, which look like whole rows"
               : NULL;
}

static bool has_escaped_quote(span text)
{
    return memmem(text.data, (size_t)text.length, "\\\"", 2) != NULL;
}

/* Python's csv module escapes the quotes of a cell, and then may put none around it. Such a cell
 * still lies in the buffer. */
static void unescape_bare_cells(row_reader *r, char *copy)
{
    for (span *cell = r->cells; cell < r->cells + r->cell_count; cell++) {
        bool is_bare = (uintptr_t)cell->data - (uintptr_t)r->buffer < (uintptr_t)r->room;
        if (is_bare && has_escaped_quote(*cell)) {
            const char *copied = copy;
            for (const char *at = cell->data; at < cell->data + cell->length; at++) {
                at += is_escape(r, at) && at + 1 < cell->data + cell->length;
                *copy++ = *at;
            }
            *cell = (span){copied, copy - copied};
        }
    }
}

/* Splits the current row. `*end` is where it ends, and `*reach` the last byte that was examined. */
static sb_status scan(row_reader *r, span separator, const char **end, const char **reach)
{
    r->bad_quotes = NULL;
    r->next_line = r->line + 1;
    char *copy = r->unescaped;
    const char *at = r->row;
    end_mask m = end_mask_at(at, *separator.data);
    int64_t count = 0;
    for (;; at += separator.length) {
        if (count == r->cell_room) {
            SB_TRY(RESERVE(r->memory, r->cells, 2 * count + 1));
            r->cell_room = 2 * count + 1;
        }
        at = read_cell(r, &m, at, separator, &copy, &r->cells[count++]);
        if (r->bad_quotes || !is_separator(at, separator) || count > MAX_CELLS) {
            break;
        }
    }
    r->cell_count = count;
    if (r->next_line > r->line + 1 && !r->bad_quotes) {
        r->bad_quotes = fault_of_long_row(r, at, separator);
    }
    if (r->has_backslashes && r->has_quotes && !r->bad_quotes) {
        unescape_bare_cells(r, copy);
    }
    r->next_line = r->bad_quotes ? r->line + 1 : r->next_line;
    *end = r->bad_quotes ? r->row + strcspn(r->row, "\r\n") : at;
    *reach = *end > at ? *end : at;
    return SB_OK;
}

static sb_status end_row(row_reader *r, const char *end)
{
    if (!*end && end < r->filled) {
        return REFUSE(
            "holds a NUL byte, so it is not text that can be read; save UTF-16, ORC, "
            "pickle and spreadsheet files as UTF-8 CSV or Parquet, and unpack tar archives");
    }
    if (end - r->row > MAX_ROW_BYTES || r->cell_count > MAX_CELLS) {
        return REFUSE("the row passes the limit of %s or %d cells",
                      text_of_bytes(MAX_ROW_BYTES).text, MAX_CELLS);
    }
    r->next_row = end + (end[0] == '\r' && end[1] == '\n') + (end < r->filled);
    return SB_OK;
}

sb_status rows_split(row_reader *r, span separator)
{
    assert(r->buffer <= r->row && r->row <= r->filled && *r->filled == '\0');
    for (;;) {
        const char *end = NULL;
        const char *reach = NULL;
        SB_TRY(scan(r, separator, &end, &reach));
        bool is_complete = r->is_drained || r->filled - reach > MARGIN_BYTES;
        bool is_too_long = r->filled - r->row > MAX_ROW_BYTES + 2 * MARGIN_BYTES;
        if (is_complete || is_too_long) {
            return end_row(r, end);
        }
        SB_TRY(refill(r));
    }
}

sb_status rows_take_line(row_reader *r, span *line)
{
    bool has_quotes = r->has_quotes;
    r->has_quotes = false;
    sb_status status = rows_split(r, span_of("\x01"));
    r->has_quotes = has_quotes;
    *line = (span){r->row, r->next_row - r->row};
    return status;
}

/* Skips the rest of the line that holds the byte before `offset`. */
sb_status rows_seek(row_reader *r, int64_t offset)
{
    span skipped;
    SB_TRY(start_at(r, offset - 1));
    return rows_take_line(r, &skipped);
}

bool rows_has_unread_backslash(const row_reader *r)
{
    return r->has_quotes && !r->has_backslashes &&
           has_escaped_quote((span){r->row, r->next_row - r->row});
}

int64_t rows_filled_cells(const row_reader *r)
{
    int64_t count = 0;
    for (int64_t i = 0; i < r->cell_count; i++) {
        count += r->cells[i].length > 0;
    }
    return count;
}

bool rows_is_blank(const row_reader *r)
{
    return r->cells[0].length == 0 && rows_filled_cells(r) == 0 && !r->bad_quotes;
}
