/* The spellings of labels, numbers and ids. */
#include "data/values.h"

#include "core/numbers.h"

static const char MARKS[] = {[MARK_POINT] = '.', [MARK_COMMA] = ','};

number_style number_style_of(char separator, decimal_mark stated)
{
    return (number_style){.mark = stated == MARK_AUTO && separator == ',' ? MARK_POINT : stated};
}

/* One to three digits that do not start with 0, the mark, and three more. */
static bool may_group_thousands(span cell, const char *mark)
{
    const char *first = cell.data + (cell.data[0] == '-' || cell.data[0] == '+');
    return *first != '0' && mark > first && mark - first <= 3 &&
           cell.data + cell.length - mark == 4 && !memchr(mark, 'e', 4) && !memchr(mark, 'E', 4);
}

decimal_mark number_style_learn(number_style *style, span cell, int64_t line)
{
    if (style->mark != MARK_AUTO) {
        return style->mark;
    }
    for (decimal_mark mark = MARK_POINT; mark <= MARK_COMMA; mark++) {
        const char *found = memchr(cell.data, MARKS[mark], (size_t)cell.length);
        if (!found) {
            continue;
        }
        if (!may_group_thousands(cell, found)) {
            style->mark = mark;
        } else if (!style->doubtful_lines[mark]) {
            style->doubtful_lines[mark] = line;
        }
        return mark;
    }
    return MARK_POINT;
}

sb_status number_style_check(const number_style *style, const char *path)
{
    for (decimal_mark mark = MARK_POINT; mark <= MARK_COMMA; mark++) {
        if (style->doubtful_lines[mark] && style->mark != mark) {
            return REFUSE("%s:%" PRId64 ": a number like 1%c500 could hold a decimal mark or a "
                          "thousands mark; remove thousands marks, or set data.decimal_mark: %s",
                          path, style->doubtful_lines[mark], MARKS[mark], MARK_NAMES[mark]);
        }
    }
    return SB_OK;
}

sb_status read_dense_value(span cell, int64_t line, number_style *style, double *value)
{
    *value = 0;
    if (cell.length == 0) {
        return SB_OK;
    }
    decimal_mark mark = number_style_learn(style, cell, line);
    if (span_to_double(cell, MARKS[mark], value)) {
        return SB_OK;
    }
    if (memchr(cell.data, mark == MARK_COMMA ? '.' : ',', (size_t)cell.length)) {
        return REFUSE(QUOTED " is not a number with a decimal %s; remove thousands marks, or set "
                             "data.decimal_mark",
                      QUOTE(cell), MARK_NAMES[mark]);
    }
    return REFUSE(QUOTED " is not a number; leave the cell empty if the value is missing",
                  QUOTE(cell));
}

sb_status read_label(span cell, int *label)
{
    static const char *const negative_then_positive[] = {"false", "true", "no", "yes"};
    double value = 0;
    if ((span_to_double(cell, '.', &value) || span_to_double(cell, ',', &value)) &&
        (value == 0 || value == 1 || value == -1)) {
        *label = (int)value;
        return SB_OK;
    }
    for (int i = 0; i < COUNT_OF(negative_then_positive); i++) {
        if (span_equals_folded(cell, span_of(negative_then_positive[i]))) {
            *label = i % 2;
            return SB_OK;
        }
    }
    return REFUSE(QUOTED " is not a label; write 1 and 0 (or -1), true and false, or yes and no",
                  QUOTE(cell));
}

sb_status read_direct_id(span cell, int64_t rows, int64_t *id)
{
    if (!span_to_int64(cell, id) || *id < 0 || *id >= rows) {
        return REFUSE(QUOTED " is not a row number from 0 to %" PRId64 "; raise the table's rows, "
                             "or remove ids: direct to hash the values",
                      QUOTE(cell), rows - 1);
    }
    return SB_OK;
}
