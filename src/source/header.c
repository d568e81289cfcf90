/* Tries each of the first lines with each separator, and remembers the closest miss. */
#include "source/header.h"

#include "core/numbers.h"

enum { MAX_LINES_ABOVE = 100 };

/* How much a miss tells. Below these, a line that has none of the columns scores its cells. */
enum { MISS_TITLE = MAX_CELLS + 1, MISS_WIDTH, MISS_SPARSE, MISS_WITH_MATCHES };

static const char *const SEPARATORS[] = {"\t", ",", ";", "|", "::"};

const char *const CRITEO_COLUMNS[CRITEO_CELLS] = {
    "label", "I1",  "I2",  "I3",  "I4",  "I5",  "I6",  "I7",  "I8",  "I9",
    "I10",   "I11", "I12", "I13", "C1",  "C2",  "C3",  "C4",  "C5",  "C6",
    "C7",    "C8",  "C9",  "C10", "C11", "C12", "C13", "C14", "C15", "C16",
    "C17",   "C18", "C19", "C20", "C21", "C22", "C23", "C24", "C25", "C26",
};

typedef struct search {
    arena *memory;
    row_reader *rows;
    const source_request *request;
    name_list separators;
    name_list implied; /* the columns of a file with no header */
    bool may_be_data;  /* skipping more than a title to get to the data could hide a broken row */
    column_finder finder;
    file_header *found;
    int64_t best_score;
    sb_status best_miss; /* why the line that came nearest is not the header */
} search;

static sb_status at_line(const search *s, sb_status status)
{
    return status_at(status, "%s:%" PRId64, s->request->path, s->rows->line);
}

static void note_miss(search *s, int64_t score, sb_status miss)
{
    bool is_best = score > s->best_score;
    sb_status_free(is_best ? s->best_miss : miss);
    s->best_miss = is_best ? at_line(s, miss) : s->best_miss;
    s->best_score = max64(score, s->best_score);
}

static sb_status keep_names(arena *memory, span_list names, span_list *kept)
{
    int64_t bytes = 0;
    for (int64_t i = 0; i < names.count; i++) {
        bytes += names.items[i].length;
    }
    char *copy = NULL;
    SB_TRY(RESERVE(memory, copy, bytes));
    SB_TRY(RESERVE(memory, kept->items, names.count));
    for (; kept->count < names.count; kept->count++) {
        span name = names.items[kept->count];
        kept->items[kept->count] =
            (span){memcpy(copy, name.data, (size_t)name.length), name.length};
        copy += name.length;
    }
    return SB_OK;
}

static sb_status match(search *s, span_list names, span separator, bool are_implied)
{
    SB_TRY(columns_find(&s->finder, names));
    int64_t matches = columns_found(&s->finder) + are_implied;
    if (matches == 0 && !s->request->needs_others) {
        return SB_OK;
    }
    sb_status miss = columns_require(&s->finder, names);
    if (miss) {
        miss = matches > 0
                   ? miss
                   : status_at(
                         miss,
                         "if this line is no header, name the columns in data.columns; if it is");
        note_miss(s, matches > 0 ? MISS_WITH_MATCHES + matches : names.count, miss);
        return SB_OK;
    }
    *s->found =
        (file_header){separator, .positions = s->finder.positions, .is_implied = are_implied};
    return keep_names(s->memory, names, &s->found->names);
}

static bool is_found(const search *s)
{
    return s->found->positions != NULL;
}

/* Some writers end every row with a separator. A file to score may lack the labels. */
static sb_status match_implied(search *s, span separator)
{
    SCOPED_ARENA(scratch);
    row_reader *r = s->rows;
    name_list unneeded = r->cell_count < s->implied.count ? s->request->unneeded : (name_list){0};
    span_list names = {0};
    SB_TRY(RESERVE(&scratch, names.items, s->implied.count + 1));
    for (int64_t i = 0; i < s->implied.count; i++) {
        names.items[names.count] = span_of(s->implied.items[i]);
        names.count += !names_hold(unneeded, s->implied.items[i]);
    }
    if (r->cell_count == s->implied.count + 1 && r->cells[s->implied.count].length == 0) {
        names.items[names.count++] = span_of("");
    }
    SB_TRY(r->cell_count == names.count ? match(s, names, separator, true) : SB_OK);
    if (is_found(s)) {
        rows_put_back(r);
    }
    return SB_OK;
}

/* Both formats have a label and then pairs, as in "1 7:0.5", or triples, as in "1 2:7:0.5". */
static sb_status refuse_sparse_format(const row_reader *r)
{
    const char *const number = "+-.0123456789e";
    const char *at = r->row + strspn(r->row, number);
    int64_t colons = 0;
    if (at == r->row || (*at != ' ' && *at != '\t')) {
        return SB_OK;
    }
    for (at += strspn(at, " \t"); at += strspn(at, number), *at == ':'; at++) {
        colons++;
    }
    bool is_sparse = colons > 0 && colons <= 2 && strchr(" \t\r\n", *at) &&
                     strspn(r->row, "+-.0123456789e: \t") == strcspn(r->row, "\r\n");
    return is_sparse ? REFUSE("is in %s format, whose values are encoded already; shardbag reads "
                              "columns, so give it the CSV, TSV or Parquet file that this one was "
                              "made from",
                              colons == 1 ? "libsvm's index:value" : "libffm's field:index:value")
                     : SB_OK;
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

static sb_status try_row(search *s, bool *is_blank)
{
    row_reader *r = s->rows;
    int64_t most_cells = 0;
    bool is_title = true;
    for (int64_t i = 0; i < s->separators.count && !is_found(s) && !*is_blank; i++) {
        span separator = span_of(s->separators.items[i]);
        SB_TRY(at_line(s, rows_split(r, separator)));
        *is_blank = rows_is_blank(r);
        if (r->bad_quotes || *is_blank) {
            continue;
        }
        most_cells = max64(most_cells, r->cell_count);
        is_title &= rows_filled_cells(r) == 1;
        if (r->cell_count == 1 && s->request->needs_others) {
            continue;
        }
        SB_TRY(match(s, (span_list){r->cells, r->cell_count}, separator, false));
        SB_TRY(s->may_be_data && !is_found(s) ? match_implied(s, separator) : SB_OK);
    }
    if (is_found(s) || *is_blank) {
        return SB_OK;
    }
    sb_status sparse = refuse_sparse_format(r);
    if (sparse) {
        note_miss(s, MISS_SPARSE, sparse);
    } else if (s->may_be_data) {
        note_miss(s, is_title ? MISS_TITLE : MISS_WIDTH, explain_width(s, max64(most_cells, 1)));
    }
    s->may_be_data &= is_title && most_cells > 0;
    return SB_OK;
}

static sb_status try_rows(search *s)
{
    int64_t tried = 0;
    while (!is_found(s) && tried <= MAX_LINES_ABOVE && rows_next(s->rows)) {
        bool is_blank = false;
        SB_TRY(try_row(s, &is_blank));
        tried += !is_blank;
    }
    return tried ? SB_OK : REFUSE("%s: is empty", s->request->path);
}

sb_status header_find(arena *memory, row_reader *r, const source_request *request,
                      file_header *found)
{
    const dialect *d = request->dialect;
    *found = (file_header){0};
    search s = {memory, r, request, .found = found};
    s.separators = d->separator ? (name_list){(const char **)&d->separator, 1}
                                : (name_list){(const char **)SEPARATORS, COUNT_OF(SEPARATORS)};
    s.implied = d->format == FORMAT_CRITEO
                    ? (name_list){(const char **)CRITEO_COLUMNS, CRITEO_CELLS}
                    : d->columns;
    s.may_be_data = s.implied.count > 0;
    SB_TRY(columns_init(memory, request->columns, &s.finder));
    sb_status status = try_rows(&s);
    if (status || is_found(&s)) {
        sb_status_free(s.best_miss);
        return status;
    }
    return s.best_miss ? s.best_miss
                       : REFUSE("%s: no line near the top names the job's columns, such as \"%s\"; "
                                "add a header, or state data.separator, data.columns or "
                                "data.format: criteo",
                                request->path, request->columns.items[0]);
}
