/* A heuristic for stray quotes. It splits each line of the suspect row by itself. A line looks like
 * a row if it has a row's number of cells, is not prose, and has numbers in at least half of the
 * cells where the first line has them. The fewer lines there are, the stricter the test. */
#include "source/stray_quotes.h"

#include <string.h>

/* A real quoted cell hardly has this many lines with exactly a row's number of cells. */
enum { MANY_LINES = 8 };

typedef struct line_shape {
    int64_t cell_count;
    uint64_t numbers; /* a bit for each numeric cell, by its position modulo 64 */
    uint64_t filled;  /* the same for each non-empty cell */
    bool is_prose;    /* a space follows a separator */
} line_shape;

static span take_line(span *text)
{
    span line = {text->data, 0};
    while (line.length < text->length && !strchr("\r\n", line.data[line.length])) {
        line.length++;
    }
    int64_t taken = line.length + (line.length < text->length);
    *text = (span){text->data + taken, text->length - taken};
    return line;
}

static bool starts_with(const char *at, const char *end, span separator)
{
    return end - at >= separator.length &&
           memcmp(at, separator.data, (size_t)separator.length) == 0;
}

/* The separator after the cell that starts here, or the line's end. */
static const char *end_of_cell(const char *start, const char *end, span separator)
{
    const char *from = start;
    if (start < end && *start == '"') {
        const char *quote = memchr(start + 1, '"', (size_t)(end - start - 1));
        while (quote && quote + 1 < end && quote[1] == '"') {
            quote = memchr(quote + 2, '"', (size_t)(end - quote - 2));
        }
        bool is_closed = quote && (quote + 1 == end || starts_with(quote + 1, end, separator));
        from = is_closed ? quote : start;
    }
    const char *next = memmem(from, (size_t)(end - from), separator.data, (size_t)separator.length);
    return next ? next : end;
}

static bool is_number(span cell)
{
    double number = 0;
    int64_t opening = cell.length > 0 && cell.data[0] == '"';
    int64_t closing = cell.length > opening && cell.data[cell.length - 1] == '"';
    cell = span_trim((span){cell.data + opening, cell.length - opening - closing});
    return span_to_double(cell, '.', &number);
}

static line_shape shape_of(span line, span separator)
{
    line_shape shape = {0};
    const char *line_end = line.data + line.length;
    for (const char *start = line.data;;) {
        const char *end = end_of_cell(start, line_end, separator);
        shape.numbers |= (uint64_t)is_number((span){start, end - start}) << shape.cell_count % 64;
        shape.filled |= (uint64_t)(end > start) << shape.cell_count % 64;
        shape.is_prose |= shape.cell_count++ > 0 && end > start && *start == ' ';
        if (end == line_end) {
            return shape;
        }
        start = end + separator.length;
    }
}

static bool looks_like_row(line_shape line, line_shape first, int64_t cell_count)
{
    bool is_prose = line.is_prose && (!first.is_prose || line.numbers == 0);
    int shared = __builtin_popcountll(line.numbers & first.numbers);
    return line.cell_count == cell_count && !is_prose &&
           2 * shared >= __builtin_popcountll(first.numbers);
}

static bool has_same_numbers(line_shape a, line_shape b)
{
    return (a.numbers & b.numbers) != 0 && ((a.numbers ^ b.numbers) & a.filled & b.filled) == 0;
}

bool quotes_swallow_rows(span text, span separator, int64_t cell_count)
{
    line_shape first = shape_of(take_line(&text), separator);
    line_shape last = {0};
    int64_t lines = 0;
    int64_t full_lines = 0; /* that have a row's number of cells */
    int64_t rows = 0;
    while (text.length > 0) {
        span line = take_line(&text);
        if (span_trim(line).length > 0) {
            last = shape_of(line, separator);
            lines++;
            full_lines += last.cell_count == cell_count;
            rows += looks_like_row(last, first, cell_count);
        }
    }
    if (full_lines >= MANY_LINES) {
        return 2 * full_lines > lines;
    }
    /* The last line of a real quoted cell carries the rest of its row, and may look like a row. */
    bool is_pair_of_rows = first.cell_count == cell_count && has_same_numbers(first, last);
    return rows >= (is_pair_of_rows ? 1 : 2) && 2 * rows > lines;
}

bool quotes_need_backslashes(span text, span separator, int64_t cell_count)
{
    span line = take_line(&text);
    const char *end = line.data + line.length;
    bool is_quoted = false;
    bool has_escape = false;
    int64_t cells = 1;
    for (const char *at = line.data; at < end; at++) {
        if (is_quoted && *at == '\\' && at + 1 < end) {
            has_escape |= *++at == '"';
        } else if (*at == '"') {
            if (is_quoted && at + 1 < end && !starts_with(at + 1, end, separator)) {
                return false;
            }
            is_quoted = !is_quoted;
        } else if (!is_quoted && starts_with(at, end, separator)) {
            cells++;
            at += separator.length - 1;
        }
    }
    return has_escape && !is_quoted && cells == cell_count;
}
