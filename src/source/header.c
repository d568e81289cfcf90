/* Searches for a text file's header by trying each of its first lines with each separator. If no
 * line matches, the error explains the one that came closest. */
#include "source/header.h"

#include "job/data_fields.h"

#include "base/numbers.h"

enum { MAX_LINES_ABOVE = 100 };

/* A miss is the reason why a line is not the header, and the one with the highest score is
 * reported. A line with none of the columns scores its number of cells, which is below these. */
enum { MISS_TITLE = MAX_CELLS + 1, MISS_WIDTH, MISS_SPARSE, MISS_BACKSLASH, MISS_WITH_MATCHES };

#define NUMBER_BYTES "+-.0123456789e"

static const char *const SEPARATORS[] = {"\t", ",", ";", "|", "::", " "};

typedef struct search {
    arena *memory;
    row_reader *rows;
    const source_request *request;
    name_list separators;
    name_list implied; /* the column names that the job gives for a file with no header */
    /* Whether the current line may be the first row of a file with no header. Only titles may be
     * skipped before that row, since skipping anything else could hide a broken one. */
    bool may_be_data;
    column_finder finder;
    file_header *found;
    int64_t tried; /* lines that are not blank */
    int64_t best_score;
    sb_status best_miss; /* why the line that came nearest is not the header */
} search;

static sb_status at_line(const search *s, sb_status status)
{
    return status_at(status, "%s:%" PRId64, s->request->path, s->rows->line);
}

/* Keeps `miss` if it has the highest score so far, and frees it otherwise. */
static void note_miss(search *s, int64_t score, sb_status miss)
{
    if (score <= s->best_score) {
        sb_status_free(miss);
        return;
    }
    sb_status_free(s->best_miss);
    s->best_miss = at_line(s, miss);
    s->best_score = score;
}

static sb_status match(search *s, span_list names, span separator, bool are_implied)
{
    SB_TRY(columns_find(&s->finder, names));
    int64_t matches = columns_found(&s->finder) + are_implied;
    bool needs_no_match =
        s->request->columns.count > 0 ? s->request->needs_others : !s->may_be_data;
    if (matches == 0 && !needs_no_match) {
        return SB_OK;
    }
    sb_status miss = columns_require(&s->finder, names);
    if (!miss) {
        *s->found = (file_header){.separator = separator, .is_implied = are_implied};
        return spans_add_copies(s->memory, &s->found->names, names);
    }
    if (matches > 0) {
        note_miss(s, MISS_WITH_MATCHES + matches, miss);
    } else {
        note_miss(
            s, names.count,
            status_at(miss,
                      "if this line is no header, name the columns in data.columns; if it is"));
    }
    return SB_OK;
}

static bool is_found(const search *s)
{
    return s->found->names.count > 0;
}

/* Accepts the current line as the first row of a file with no header, if it has as many cells as
 * the job names. It may end in an extra separator, or lack the unneeded columns. */
static sb_status match_implied(search *s, span separator)
{
    SCOPED_ARENA(scratch);
    row_reader *r = s->rows;
    name_list unneeded = r->cell_count < s->implied.count ? s->request->unneeded : (name_list){0};
    span_list names = {0};
    SB_TRY(RESERVE(&scratch, names.items, s->implied.count + 1));
    for (int64_t i = 0; i < s->implied.count; i++) {
        if (!names_hold(unneeded, s->implied.items[i])) {
            names.items[names.count++] = span_of(s->implied.items[i]);
        }
    }
    if (r->cell_count == s->implied.count + 1 && r->cells[s->implied.count].length == 0) {
        names.items[names.count++] = span_of("");
    }
    if (r->cell_count == names.count) {
        SB_TRY(match(s, names, separator, true));
    }
    if (is_found(s)) {
        rows_put_back(r);
    }
    return SB_OK;
}

/* Recognises a line of libsvm, as in "1 7:0.5", or of libffm, as in "1 2:7:0.5". Returns the
 * format's name, or NULL. */
static const char *sparse_format_of(const char *line)
{
    static const char *const by_colons[] = {NULL, "libsvm's index:value",
                                            "libffm's field:index:value"};
    const char *at = line + strspn(line, NUMBER_BYTES);
    bool has_label = at > line && (*at == ' ' || *at == '\t');
    bool is_all_numbers = strspn(line, NUMBER_BYTES ": \t") == strcspn(line, "\r\n");
    if (!has_label || !is_all_numbers) {
        return NULL;
    }
    at += strspn(at, " \t");
    int64_t colons = 0;
    for (const char *end = at + strspn(at, NUMBER_BYTES ":"); at < end; at++) {
        colons += *at == ':';
    }
    return colons < COUNT_OF(by_colons) ? by_colons[colons] : NULL;
}

static sb_status explain_width(const search *s, int64_t cells)
{
    return s->request->dialect->format == FORMAT_CRITEO
               ? REFUSE("the row has %" PRId64 " cells, but a Criteo row has %d: a label, 13 "
                        "numbers and 26 ids; mend it, or remove it if it is a title",
                        cells, CRITEO_CELLS)
               : REFUSE("the row has %" PRId64 " cells, but the job names %" PRId64 " columns; "
                        "state the separator, mend the row, or remove it if it is a title",
                        cells, s->implied.count);
}

/* What a line looks like under all the separators that have been tried on it. */
typedef struct line_shape {
    bool is_blank;
    bool is_title; /* it has one non-empty cell under every separator */
    int64_t most_cells;
} line_shape;

static sb_status try_separator(search *s, span separator, line_shape *shape)
{
    row_reader *r = s->rows;
    SB_TRY(at_line(s, rows_split(r, separator)));
    shape->is_blank = rows_is_blank(r);
    if (r->bad_quotes && rows_has_unread_backslash(r)) {
        note_miss(s, MISS_BACKSLASH, REFUSE(BACKSLASH_ADVICE));
    }
    if (r->bad_quotes || shape->is_blank) {
        return SB_OK;
    }
    shape->most_cells = max64(shape->most_cells, r->cell_count);
    shape->is_title &= rows_filled_cells(r) == 1;
    if (r->cell_count == 1 && s->request->needs_others) {
        return SB_OK;
    }
    SB_TRY(match(s, (span_list){r->cells, r->cell_count}, separator, false));
    return s->may_be_data && !is_found(s) ? match_implied(s, separator) : SB_OK;
}

static void pass_over_line(search *s, line_shape shape)
{
    const char *format = sparse_format_of(s->rows->row);
    if (format) {
        note_miss(s, MISS_SPARSE,
                  REFUSE("is in %s format, whose values are encoded already; shardbag reads "
                         "columns, so give it the CSV, TSV or Parquet file that this one was "
                         "made from",
                         format));
    } else if (s->may_be_data) {
        note_miss(s, shape.is_title ? MISS_TITLE : MISS_WIDTH,
                  explain_width(s, max64(shape.most_cells, 1)));
    }
    s->may_be_data &= shape.is_title && shape.most_cells > 0;
}

/* Any title has spaces, so they separate only quoted names, as R's write.table writes them. */
static bool is_worth_trying(const search *s, const char *separator)
{
    return s->request->dialect->separator || *separator != ' ' ||
           (!s->may_be_data && s->rows->has_quotes && *s->rows->row == '"');
}

static sb_status try_row(search *s, bool *is_blank)
{
    line_shape shape = {.is_title = true};
    for (int64_t i = 0; i < s->separators.count && is_worth_trying(s, s->separators.items[i]);
         i++) {
        SB_TRY(try_separator(s, span_of(s->separators.items[i]), &shape));
        if (is_found(s) || shape.is_blank) {
            *is_blank = shape.is_blank;
            return SB_OK;
        }
    }
    pass_over_line(s, shape);
    return SB_OK;
}

static sb_status try_rows(search *s)
{
    while (!is_found(s) && s->tried <= MAX_LINES_ABOVE && rows_next(s->rows)) {
        bool is_blank = false;
        SB_TRY(try_row(s, &is_blank));
        s->tried += !is_blank;
    }
    return SB_OK;
}

sb_status header_find(arena *memory, row_reader *r, const source_request *request,
                      file_header *found)
{
    const dialect *d = request->dialect;
    *found = (file_header){0};
    search s = {.memory = memory, .rows = r, .request = request, .found = found};
    s.separators = d->separator ? (name_list){(const char **)&d->separator, 1}
                                : (name_list){(const char **)SEPARATORS, COUNT_OF(SEPARATORS)};
    s.implied = d->format == FORMAT_CRITEO
                    ? (name_list){(const char **)CRITEO_COLUMNS, CRITEO_CELLS}
                    : d->columns;
    s.may_be_data = s.implied.count > 0;
    SB_TRY(columns_init(memory, request->columns, &s.finder));
    sb_status status = try_rows(&s);
    if (status || is_found(&s) || s.tried == 0) {
        sb_status_free(s.best_miss);
        return status;
    }
    name_list columns = request->columns;
    return s.best_miss ? s.best_miss
                       : REFUSE("%s: no line near the top names the job's columns%s%s%s; add a "
                                "header, or state data.separator, data.columns or data.format: "
                                "criteo",
                                request->path, columns.count ? ", such as \"" : "",
                                columns.count ? columns.items[0] : "", columns.count ? "\"" : "");
}
