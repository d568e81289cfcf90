/* Gathers statistics of each column from the first rows of a file. Malformed rows are skipped,
 * since training reports them. */
#include "starter/sample.h"

#include <stdio.h>

enum { MAX_SAMPLE_ROWS = 1000000, MAX_SAMPLE_BYTES = 128 << 20, MAX_SAMPLE_ITEMS = 16 << 20 };

const char *const LIST_MARKS[] = {"|", "^", ";", ",", " "};
const char *const MISSING_MARKS[] = {"?",    "NA",   "N/A",  "n/a", "NaN", "nan",
                                     "NULL", "null", "None", "\\N", "-",   "#N/A"};

static sb_status count_item(arena *memory, column_sample *c, span item)
{
    uint64_t hash = hash_span(item);
    int64_t number = hash_index_find(&c->distinct, hash);
    c->items++;
    c->repeats += number >= 0;
    if (number < 0 && c->distinct.count < MAX_DISTINCT) {
        SB_TRY(hash_index_add(memory, &c->distinct, hash, &number));
        SB_TRY(RESERVE(memory, c->counts, number + 1));
    }
    if (number >= 0) {
        c->counts[number]++;
    }
    return SB_OK;
}

static void look_at_number(column_sample *c, span cell, double number)
{
    bool is_integer = number == floor(number);
    bool has_digits_alone = true;
    for (int64_t i = 0; i < cell.length; i++) {
        has_digits_alone &= cell.data[i] >= '0' && cell.data[i] <= '9';
    }
    c->least = c->numbers++ ? fmin(c->least, number) : number;
    c->integers += is_integer;
    c->has_padded_number |=
        has_digits_alone && cell.length > 1 && (cell.data[0] == '0' || cell.length > DBL_DIG);
}

/* Whether the cell is a number with thousands separators or a decimal comma: 1,234.50 or 2,5. */
static bool is_odd_number(span cell)
{
    double number = 0;
    if (span_to_double(cell, ',', &number)) {
        return true;
    }
    span group = value_take_item(&cell, span_of(","));
    bool is_grouped = group.length <= 4 && span_to_double(group, '.', &number);
    while (is_grouped && cell.length > 0) {
        group = value_take_item(&cell, span_of(","));
        is_grouped = span_to_double(group, '.', &number) &&
                     (group.length == 3 || (group.length > 3 && group.data[3] == '.'));
    }
    return is_grouped;
}

static void look_at_text(column_sample *c, span cell)
{
    c->odd_numbers += is_odd_number(cell);
    c->bracketed += value_open_list(cell).length < cell.length;
    for (int i = 0; i < MISSING_MARK_COUNT; i++) {
        if (span_equals(cell, span_of(MISSING_MARKS[i]))) {
            c->missing_counts[i]++;
            return;
        }
    }
    if (!c->other_text[0]) {
        snprintf(c->other_text, EXAMPLE_BYTES, "%.*s", (int)min64(cell.length, EXAMPLE_BYTES - 1),
                 cell.data);
    }
}

static void look_for_lists(column_sample *c, span cell)
{
    for (int i = 0; i < LIST_MARK_COUNT; i++) {
        list_evidence *e = &c->lists[i];
        int64_t marks = 0;
        for (int64_t at = 0; at < cell.length; at++) {
            marks += cell.data[at] == LIST_MARKS[i][0];
        }
        e->lengths_vary |= c->filled > 1 && marks != e->latest_marks;
        e->long_cells += marks > 0;
        e->marks += marks;
        e->latest_marks = marks;
    }
}

static sb_status look_at_cell(arena *memory, column_sample *c, span cell, decimal_mark mark,
                              int64_t line)
{
    double number = 0;
    c->filled++;
    if (parse_stats_read_number(&c->marks, line, cell, mark, &number)) {
        look_at_number(c, cell, number);
    } else {
        look_at_text(c, cell);
    }
    look_for_lists(c, cell);
    span list = c->separator.length > 0 ? value_open_list(cell) : cell;
    while (list.length > 0) {
        span item = value_take_item(&list, c->separator);
        if (item.length > 0) {
            SB_TRY(count_item(memory, c, item));
        }
    }
    return SB_OK;
}

static sb_status look_at_label(arena *memory, file_sample *s, const source *from)
{
    span cell = source_cell(from, 0);
    label_value label = LABEL_NEGATIVE;
    label_source place = {
        .source = from, .column = 0, .data = s->config, .rule = &s->config->label_rule};
    sb_status fault = parse_stats_read_label(&s->columns[0].marks, place, &label);
    if (fault && s->bad_labels++ == 0) {
        fault = source_at(from, status_at(fault, "column \"%s\"", s->names.items[0]));
        snprintf(s->label_fault, sizeof s->label_fault, "%s", sb_status_message(fault));
    }
    sb_status_free(fault);
    int64_t number = dictionary_find(&s->labels, cell);
    if (number < 0 && label != LABEL_DROPPED && s->labels.count < COUNT_OF(s->label_counts)) {
        SB_TRY(dictionary_add(memory, &s->labels, cell, &number));
    }
    if (number >= 0) {
        s->label_counts[number]++;
    }
    return SB_OK;
}

static sb_status reset_counts(arena *memory, file_sample *s, const source *from)
{
    SB_TRY(RESERVE(memory, s->columns, s->names.count));
    for (int64_t i = 0; i < s->names.count; i++) {
        column_sample *c = &s->columns[i];
        const char *own = source_list_separator(from, i);
        hash_index_clear(&c->distinct);
        *c = (column_sample){.name = s->names.items[i],
                             .own_separator = own,
                             .separator = own ? span_of(own) : c->separator,
                             .distinct = c->distinct};
    }
    s->rows = s->bad_labels = 0;
    s->is_whole = false;
    memset(s->label_counts, 0, sizeof s->label_counts);
    return SB_OK;
}

static sb_status look_at_row(arena *memory, file_sample *s, const source *from, int64_t *bytes)
{
    decimal_mark mark = source_decimal_mark(from, &s->config->dialect);
    s->rows++;
    for (int64_t i = 1; i < s->names.count; i++) {
        span cell = source_cell(from, i);
        *bytes += cell.length + 1;
        if (cell.length > 0 && !value_is_among(cell, s->config->missing)) {
            SB_TRY(look_at_cell(memory, &s->columns[i], cell, mark, from->line));
        }
    }
    return look_at_label(memory, s, from);
}

static int64_t items_held(const file_sample *s)
{
    int64_t count = 0;
    for (int64_t i = 1; i < s->names.count; i++) {
        count += s->columns[i].distinct.count;
    }
    return count;
}

/* `first_fault` gets the error of the first malformed row. */
static sb_status look_at_rows(arena *memory, file_sample *s, source *from, sb_status *first_fault)
{
    int64_t bytes = 0;
    for (int64_t tried = 0; tried < MAX_SAMPLE_ROWS; tried++) {
        bool has_row = false;
        SB_TRY(source_at(from, source_next(from, &has_row)));
        if (!has_row) {
            s->is_whole = true;
            break;
        }
        sb_status fault = source_at(from, source_check_row(from));
        if (fault) {
            *first_fault = status_first(*first_fault, fault);
            continue;
        }
        SB_TRY(look_at_row(memory, s, from, &bytes));
        if (bytes >= MAX_SAMPLE_BYTES || items_held(s) >= MAX_SAMPLE_ITEMS) {
            break;
        }
    }
    return SB_OK;
}

sb_status sample_read(arena *memory, file_sample *s)
{
    source from;
    SCOPED_ARENA(scratch);
    source_request request = {.path = s->path, .dialect = &s->config->dialect, .columns = s->names};
    SB_TRY(source_open(&scratch, &request, &from));
    SB_TRY(reset_counts(memory, s, &from));
    sb_status first_fault = SB_OK;
    sb_status status = look_at_rows(memory, s, &from, &first_fault);
    if (!status && s->rows == 0) {
        return first_fault ? first_fault : REFUSE("%s: has no rows", s->path);
    }
    sb_status_free(first_fault);
    return status;
}

sb_status sample_create(arena *memory, const char *path, const data_config *config, name_list names,
                        file_sample *s)
{
    *s = (file_sample){.path = path, .config = config, .names = names};
    return sample_read(memory, s);
}

int64_t sample_rare_items(const column_sample *c)
{
    int64_t count = 0;
    for (int64_t i = 0; i < c->distinct.count; i++) {
        count += c->counts[i] == 1;
    }
    return count;
}
