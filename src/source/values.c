/* Parses cells as numbers, labels, direct ids and lists. */
#include "source/values.h"

#include "base/numbers.h"
#include "job/labels.h"

const char MARK_BYTES[] = {[MARK_AUTO] = '.', [MARK_POINT] = '.', [MARK_COMMA] = ','};

/* Whether the mark could be a thousands separator: it follows one to three digits that do not start
 * with 0, and exactly three follow it. */
static bool may_group_thousands(span cell, const char *mark)
{
    const char *first = cell.data + (cell.data[0] == '-' || cell.data[0] == '+');
    return *first != '0' && mark > first && mark - first <= 3 &&
           cell.data + cell.length - mark == 4 && !memchr(mark, 'e', 4) && !memchr(mark, 'E', 4);
}

bool value_to_number(span cell, decimal_mark mark, double *number, mark_shown *shown)
{
    *shown = (mark_shown){MARK_AUTO, false};
    for (int64_t i = 0; mark == MARK_AUTO && i < cell.length; i++) {
        if (cell.data[i] == '.' || cell.data[i] == ',') {
            mark = cell.data[i] == '.' ? MARK_POINT : MARK_COMMA;
            *shown = (mark_shown){mark, may_group_thousands(cell, cell.data + i)};
        }
    }
    return span_to_double(cell, MARK_BYTES[mark], number);
}

bool value_to_non_finite(span cell, double *number)
{
    bool is_signed = cell.length > 0 && (cell.data[0] == '-' || cell.data[0] == '+');
    span word = {cell.data + is_signed, cell.length - is_signed};
    if (span_equals_folded(word, span_of("inf")) || span_equals_folded(word, span_of("infinity"))) {
        *number = cell.data[0] == '-' ? -INFINITY : INFINITY;
        return true;
    }
    *number = NAN;
    return span_equals_folded(word, span_of("nan"));
}

static bool is_spreadsheet_error(span text)
{
    return text.length >= 3 && text.data[0] == '#' && strchr("!?#", text.data[text.length - 1]);
}

bool is_null_mark(span text)
{
    static const char *const marks[] = {"?",    "-",    "--",   ".",      "\\N",      "NA",
                                        "N/A",  "N.A.", "#N/A", "<NA>",   "NaN",      "NaT",
                                        "null", "None", "nil",  "(null)", "missing",  "undefined",
                                        "-nan", "inf",  "+inf", "-inf",   "Infinity", "-Infinity"};
    bool is_mark = is_spreadsheet_error(text);
    for (int i = 0; i < COUNT_OF(marks); i++) {
        is_mark |= span_equals_folded(text, span_of(marks[i]));
    }
    return is_mark;
}

sb_status value_refuse_number(span cell, decimal_mark mark)
{
    bool has_marks = memchr(cell.data, mark == MARK_COMMA ? '.' : ',', (size_t)cell.length);
    for (int64_t i = 0; i < cell.length; i++) {
        has_marks &= strchr("+-.,0123456789", cell.data[i]) != NULL;
    }
    if (has_marks) {
        return REFUSE(QUOTED " is not a number with a decimal %s; remove thousands marks, or set "
                             "data.decimal_mark",
                      QUOTE(cell), mark == MARK_AUTO ? "mark" : MARK_NAMES[mark]);
    }
    return REFUSE(QUOTED " is not a number; leave the cell empty or list it under data.missing",
                  QUOTE(cell));
}

/* pandas writes 7 as 7.0 in a column that has an empty cell. 7.000 stays, as it may be 7000. */
static span without_zero_fraction(span cell)
{
    int64_t length = cell.length;
    while (length > 0 && cell.data[length - 1] == '0') {
        length--;
    }
    bool has_one = length > 1 && length < cell.length && cell.length - length < 3 &&
                   (cell.data[length - 1] == '.' || cell.data[length - 1] == ',');
    return (span){cell.data, has_one ? length - 1 : cell.length};
}

bool value_is_among(span cell, name_list marks)
{
    cell = without_zero_fraction(cell);
    for (int64_t i = 0; i < marks.count; i++) {
        if (span_equals(cell, without_zero_fraction(span_of(marks.items[i])))) {
            return true;
        }
    }
    return false;
}

/* A listed label matches in any letter case, or by value unless `number` is NaN. */
static bool is_listed(span cell, double number, name_list labels)
{
    for (int64_t i = 0; i < labels.count; i++) {
        span label = span_of(labels.items[i]);
        double listed = 0;
        if (span_equals_folded(cell, label) ||
            (!isnan(number) && span_to_double(label, '.', &listed) && listed == number)) {
            return true;
        }
    }
    return false;
}

static sb_status read_listed_label(span cell, double number, const label_rule *rule,
                                   label_value *label)
{
    bool is_positive = is_listed(cell, number, rule->positive);
    bool is_negative = is_listed(cell, number, rule->negative);
    if (!is_positive && !is_negative && rule->positive.count && rule->negative.count) {
        return REFUSE(QUOTED " is in none of data.positive, data.negative and data.drop_labels; "
                             "add it to one",
                      QUOTE(cell));
    }
    *label = (rule->positive.count ? is_positive : !is_negative) ? LABEL_POSITIVE : LABEL_NEGATIVE;
    return SB_OK;
}

static sb_status read_usual_label(span cell, double number, const char *column, label_value *label)
{
    bool is_positive = false;
    if (label_is_usual_number(number, &is_positive)) {
        *label = is_positive ? LABEL_POSITIVE : number == 0 ? LABEL_ZERO : LABEL_MINUS_ONE;
        return SB_OK;
    }
    if (label_is_usual_word(cell, &is_positive)) {
        *label = is_positive ? LABEL_POSITIVE : LABEL_NEGATIVE;
        return SB_OK;
    }
    if (number > 0 && number < 1) {
        *label = LABEL_NUMBER;
        return SB_OK;
    }
    if (!isnan(number)) {
        return REFUSE(QUOTED
                      " is not a label of yes or no, nor a probability; to predict the amount, "
                      "write label: {column: %s, loss: squared}, or else set data.threshold "
                      "or data.positive",
                      QUOTE(cell), column);
    }
    return REFUSE(QUOTED " is not a label; write 1 and 0 (or -1), true and false, or yes and no, "
                         "or list it under data.%s",
                  QUOTE(cell), is_null_mark(cell) ? "missing" : "positive or data.negative");
}

static sb_status check_amount(span cell, double number, loss_kind loss, decimal_mark mark)
{
    if (isnan(number)) {
        return value_refuse_number(cell, mark);
    }
    if (loss == LOSS_POISSON && number < 0) {
        return REFUSE(QUOTED " is negative, which loss: poisson does not allow; use loss: squared, "
                             "or list it under data.missing",
                      QUOTE(cell));
    }
    return fabs(number) <= MOST_AMOUNT
               ? SB_OK
               : REFUSE(QUOTED
                        " is beyond the limit of an amount, %g; use a larger unit, or list it "
                        "under data.missing",
                        QUOTE(cell), MOST_AMOUNT);
}

static sb_status read_filled_label(span cell, const label_config *label, decimal_mark mark,
                                   parsed_label *parsed)
{
    const label_rule *rule = &label->rule;
    double number = parsed->number;
    if (loss_is_of_amount(label->loss)) {
        parsed->value = LABEL_NUMBER;
        return check_amount(cell, number, label->loss, mark);
    }
    if (rule->positive.count + rule->negative.count > 0) {
        return read_listed_label(cell, number, rule, &parsed->value);
    }
    if (isnan(rule->threshold)) {
        return read_usual_label(cell, number, label->column, &parsed->value);
    }
    parsed->value = number >= rule->threshold ? LABEL_POSITIVE : LABEL_NEGATIVE;
    return isnan(number) ? REFUSE(QUOTED " is not a number to compare with data.threshold; remove "
                                         "thousands marks, or list it under data.drop_labels",
                                  QUOTE(cell))
                         : SB_OK;
}

static sb_status read_empty_label(span cell, const label_config *label, parsed_label *parsed)
{
    if (label->empty) {
        span stand_in = span_of(label->empty);
        parsed->number = span_to_double(stand_in, '.', &parsed->number) ? parsed->number : NAN;
        return status_at(read_filled_label(stand_in, label, MARK_POINT, parsed), "its key empty");
    }
    parsed->value = LABEL_EMPTY;
    return is_listed(cell, NAN, label->rule.positive) || is_listed(cell, NAN, label->rule.negative)
               ? REFUSE(QUOTED
                        " is not a label, but a missing value, which positive and negative "
                        "cannot list; say what it stands for, as in label: {column: %s, empty: 0}",
                        QUOTE(cell), label->column)
               : SB_OK;
}

/* A yes, a no or a probability needs no decimal mark: 1,0 is 1, and 0,125 has no thousands. */
sb_status value_to_label(span cell, const label_config *label, name_list missing, decimal_mark mark,
                         parsed_label *parsed)
{
    bool needs_mark = loss_is_of_amount(label->loss) || !isnan(label->rule.threshold);
    double number = 0;
    mark_shown shown;
    bool is_number = value_to_number(cell, needs_mark ? mark : MARK_AUTO, &number, &shown);
    *parsed = (parsed_label){LABEL_DROPPED, is_number ? number : NAN,
                             is_number && needs_mark ? shown : (mark_shown){MARK_AUTO, false}};
    if (is_listed(cell, parsed->number, label->rule.dropped)) {
        return SB_OK;
    }
    return cell.length == 0 || value_is_among(cell, missing)
               ? read_empty_label(cell, label, parsed)
               : read_filled_label(cell, label, mark, parsed);
}

sb_status value_to_direct_id(span cell, int64_t rows, int64_t *id)
{
    if (!span_to_int64(cell, id) || *id < 0 || *id >= rows) {
        return REFUSE(QUOTED " is not a row number from 0 to %" PRId64 "; raise the table's rows, "
                             "or remove ids: direct to hash the values",
                      QUOTE(cell), rows - 1);
    }
    return SB_OK;
}

static bool is_within(span text, const char *pair)
{
    return text.length >= 2 && text.data[0] == pair[0] && text.data[text.length - 1] == pair[1];
}

static span inside(span text)
{
    return (span){text.data + 1, text.length - 2};
}

span value_open_list(span cell)
{
    return is_within(cell, "[]") || is_within(cell, "{}") ? inside(cell) : cell;
}

/* Whether the text's first parenthesis is closed by its last byte. */
static bool is_parenthesized(span text)
{
    int64_t depth = is_within(text, "()");
    for (int64_t i = 1; depth > 0 && i < text.length - 1; i++) {
        depth += (text.data[i] == '(') - (text.data[i] == ')');
    }
    return depth > 0;
}

span value_drop_constructor(span cell)
{
    static const char *const names[] = {"c", "WrappedArray", "ArraySeq", "List"};
    for (int i = 0; cell.length > 0 && cell.data[cell.length - 1] == ')' && i < COUNT_OF(names);
         i++) {
        span name = span_of(names[i]);
        if (cell.length > name.length && memcmp(cell.data, name.data, (size_t)name.length) == 0) {
            span rest = {cell.data + name.length, cell.length - name.length};
            return is_parenthesized(rest) ? rest : cell;
        }
    }
    return cell;
}

span value_open_list_of(span cell, span separator)
{
    span bare = value_drop_constructor(cell);
    if (bare.length < cell.length) {
        return inside(bare);
    }
    if (!is_parenthesized(cell)) {
        return value_open_list(cell);
    }
    span items = inside(cell);
    bool is_tuple =
        items.length == 0 || span_to_int64(items, &(int64_t){0}) ||
        memmem(items.data, (size_t)items.length, separator.data, (size_t)separator.length);
    return is_tuple ? items : cell;
}

span value_unquote(span item)
{
    return is_within(item, "''") || is_within(item, "\"\"") ? inside(item) : item;
}

bool value_take_weight(span *item, span separator, span *weight)
{
    int64_t at = item->length - separator.length;
    while (at >= 0 && memcmp(item->data + at, separator.data, (size_t)separator.length) != 0) {
        at--;
    }
    *weight = span_of("");
    if (at < 0) {
        return false;
    }
    int64_t after = at + separator.length;
    *weight = span_trim((span){item->data + after, item->length - after});
    *item = value_unquote(span_trim((span){item->data, at}));
    return true;
}

span value_take_item(span *list, span separator)
{
    const char *end = separator.length ? memmem(list->data, (size_t)list->length, separator.data,
                                                (size_t)separator.length)
                                       : NULL;
    span item = {list->data, end ? end - list->data : list->length};
    int64_t taken = item.length + (end ? separator.length : 0);
    *list = (span){list->data + taken, list->length - taken};
    item = span_trim(item);
    return separator.length > 0 ? value_unquote(item) : item;
}
