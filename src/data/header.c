/* Tries each of the first lines with each separator, and remembers the closest miss. */
#include "data/header.h"

#include "core/dictionary.h"
#include "core/numbers.h"

enum { MAX_LINES_ABOVE = 100, MISSING = -1, AMBIGUOUS = -2 };

static const char SEPARATORS[] = {'\t', ',', ';', '|'};

const char *const CRITEO_COLUMNS[CRITEO_CELLS] = {
    "label", "I1",  "I2",  "I3",  "I4",  "I5",  "I6",  "I7",  "I8",  "I9",
    "I10",   "I11", "I12", "I13", "C1",  "C2",  "C3",  "C4",  "C5",  "C6",
    "C7",    "C8",  "C9",  "C10", "C11", "C12", "C13", "C14", "C15", "C16",
    "C17",   "C18", "C19", "C20", "C21", "C22", "C23", "C24", "C25", "C26",
};

typedef struct names {
    const span *items;
    int64_t count;
} names;

typedef struct search {
    arena *memory;
    row_reader *rows;
    name_list columns;
    file_layout *layout;
    dictionary folded_names; /* of the columns */
    int64_t *name_numbers;   /* for each column, into folded_names */
    int64_t *name_cells;     /* for each folded name, its cell in the line at hand */
    char *folded;
    bool is_found;
    int64_t best_matches;
    sb_status best_miss; /* why the line with the most matches is not the header */
} search;

static sb_status fold_name(search *s, span *name)
{
    SB_TRY(RESERVE(s->memory, s->folded, name->length));
    *name = span_fold(*name, s->folded);
    return SB_OK;
}

static sb_status index_columns(search *s)
{
    SB_TRY(RESERVE(s->memory, s->layout->positions, s->columns.count));
    SB_TRY(RESERVE(s->memory, s->name_numbers, s->columns.count));
    SB_TRY(RESERVE(s->memory, s->name_cells, s->columns.count));
    for (int64_t i = 0; i < s->columns.count; i++) {
        span name = span_of(s->columns.items[i]);
        SB_TRY(fold_name(s, &name));
        SB_TRY(dictionary_add(s->memory, &s->folded_names, name, &s->name_numbers[i]));
    }
    return SB_OK;
}

static sb_status index_cells(search *s, names cells)
{
    for (int64_t number = 0; number < s->folded_names.count; number++) {
        s->name_cells[number] = MISSING;
    }
    for (int64_t i = 0; i < cells.count; i++) {
        span name = cells.items[i];
        SB_TRY(fold_name(s, &name));
        int64_t number = dictionary_find(&s->folded_names, name);
        if (number >= 0) {
            s->name_cells[number] = s->name_cells[number] == MISSING ? i : AMBIGUOUS;
        }
    }
    return SB_OK;
}

/* Letter case counts only where it tells two cells apart. */
static int64_t position_of(const search *s, names cells, int64_t column)
{
    int64_t position = s->name_cells[s->name_numbers[column]];
    if (position != AMBIGUOUS) {
        return position;
    }
    int64_t exact_matches = 0;
    for (int64_t i = 0; i < cells.count; i++) {
        if (span_equals(cells.items[i], span_of(s->columns.items[column]))) {
            exact_matches++;
            position = i;
        }
    }
    return exact_matches == 1 ? position : AMBIGUOUS;
}

static sb_status explain_miss(const search *s, names cells, int64_t column)
{
    span name = span_of(s->columns.items[column]);
    if (s->layout->positions[column] == AMBIGUOUS) {
        return REFUSE("the header has column " QUOTED " twice; rename one", QUOTE(name));
    }
    span nearest = cells.items[0];
    for (int64_t i = 1; i < cells.count; i++) {
        if (edit_distance(cells.items[i], name) < edit_distance(nearest, name)) {
            nearest = cells.items[i];
        }
    }
    return REFUSE("there is no column " QUOTED ", which the job needs; the nearest is " QUOTED,
                  QUOTE(name), QUOTE(nearest));
}

static sb_status match_columns(search *s, names cells, char separator)
{
    SB_TRY(index_cells(s, cells));
    int64_t matches = 0;
    int64_t first_miss = -1;
    for (int64_t i = s->columns.count - 1; i >= 0; i--) {
        s->layout->positions[i] = position_of(s, cells, i);
        matches += s->layout->positions[i] != MISSING;
        first_miss = s->layout->positions[i] < 0 ? i : first_miss;
    }
    s->is_found = first_miss < 0;
    s->layout->separator = separator;
    s->layout->cell_count = cells.count;
    if (!s->is_found && matches > s->best_matches) {
        sb_status_free(s->best_miss);
        s->best_matches = matches;
        s->best_miss = status_at(explain_miss(s, cells, first_miss), "%s:%" PRId64, s->rows->path,
                                 s->rows->line);
    }
    return SB_OK;
}

/* Some writers end every row with a separator. A file to score may lack the label. */
static bool has_criteo_cells(const search *s)
{
    const row_reader *r = s->rows;
    return r->cell_count == CRITEO_CELLS ||
           (r->cell_count == CRITEO_CELLS + 1 && r->cells[CRITEO_CELLS].length == 0) ||
           (r->cell_count == CRITEO_CELLS - 1 &&
            dictionary_find(&s->folded_names, span_of(CRITEO_COLUMNS[0])) < 0);
}

static sb_status match_criteo_columns(search *s, char separator)
{
    span implied[CRITEO_CELLS + 1];
    for (int i = 0; i <= CRITEO_CELLS; i++) {
        implied[i] = span_of(i < CRITEO_CELLS ? CRITEO_COLUMNS[i] : "");
    }
    int64_t count = s->rows->cell_count;
    SB_TRY(match_columns(s, (names){implied + (count < CRITEO_CELLS), count}, separator));
    if (s->is_found) { /* the row is data, so it must come again */
        s->rows->next_row = s->rows->row;
        s->rows->next_line = s->rows->line;
    }
    return SB_OK;
}

/* Only the first row may be taken for data: skipping to a later one could hide a broken row. */
static sb_status try_row(search *s, bool may_be_data, bool *is_blank)
{
    row_reader *r = s->rows;
    int64_t most_cells = 0;
    *is_blank = false;
    for (int i = 0; i < COUNT_OF(SEPARATORS) && !s->is_found; i++) {
        SB_TRY(rows_split(r, SEPARATORS[i]));
        *is_blank |= rows_is_blank(r);
        if (r->bad_quotes || *is_blank) {
            continue;
        }
        most_cells = max64(most_cells, r->cell_count);
        SB_TRY(match_columns(s, (names){r->cells, r->cell_count}, SEPARATORS[i]));
        if (!s->is_found && may_be_data && has_criteo_cells(s)) {
            SB_TRY(match_criteo_columns(s, SEPARATORS[i]));
        }
    }
    if (may_be_data && !*is_blank && !s->is_found && !s->best_miss) {
        s->best_miss =
            REFUSE("%s:%" PRId64 ": the row has %" PRId64 " cells, but a Criteo row has "
                   "%d: a label, 13 numbers and 26 ids; mend it, or remove it if it is a title",
                   r->path, r->line, most_cells, CRITEO_CELLS);
    }
    return SB_OK;
}

static sb_status try_rows(search *s, data_format format)
{
    int64_t tried = 0;
    while (!s->is_found && tried <= MAX_LINES_ABOVE) {
        bool has_row = false;
        SB_TRY(rows_next(s->rows, &has_row));
        if (!has_row) {
            return tried ? SB_OK : REFUSE("%s: is empty", s->rows->path);
        }
        bool is_blank = false;
        SB_TRY(try_row(s, format == FORMAT_CRITEO && tried == 0, &is_blank));
        tried += !is_blank;
    }
    return SB_OK;
}

sb_status header_find(arena *memory, row_reader *r, data_format format, name_list columns,
                      file_layout *layout)
{
    *layout = (file_layout){0};
    search s = {.memory = memory, .rows = r, .columns = columns, .layout = layout};
    SB_TRY(index_columns(&s));
    sb_status status = try_rows(&s, format);
    if (status || s.is_found) {
        sb_status_free(s.best_miss);
        return status;
    }
    return s.best_miss ? s.best_miss
                       : REFUSE("%s: no line near the top names the job's columns, such as \"%s\"; "
                                "add a header separated by commas, tabs, semicolons or bars, or "
                                "set data.format: criteo",
                                r->path, columns.items[0]);
}
