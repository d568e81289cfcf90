/* Finds what is wrong with a number: thousands marks, a decimal comma, a currency or a unit. */
#include "starter/amounts.h"

#include "source/values.h"

enum { PROBED_VALUES = 2000, MAX_UNIT_BYTES = 8, MAX_CURRENCY_BYTES = 5, MAX_CATEGORIES = 20 };

typedef enum flaw {
    FLAW_NONE,
    FLAW_THOUSANDS,
    FLAW_DECIMAL_MARK,
    FLAW_CURRENCY,
    FLAW_PERCENT,
    FLAW_SIGN,
    FLAW_DURATION,
    FLAW_UNIT,
    FLAW_TEXT, /* it is no amount at all */
    FLAW_COUNT
} flaw;

static const char *const ADVICE[FLAW_COUNT] = {
    [FLAW_THOUSANDS] = "; remove the thousands marks",
    [FLAW_DECIMAL_MARK] =
        "; write the decimal mark as a point, or give init --set data.decimal_mark=comma",
    [FLAW_CURRENCY] = "; remove the currency signs",
    [FLAW_PERCENT] = "; remove the percent signs",
    [FLAW_SIGN] = "; write negative numbers with a - in front",
    [FLAW_DURATION] = "; write durations as numbers of seconds",
    [FLAW_UNIT] = "; remove the units",
    [FLAW_TEXT] = "; make such cells numbers, or empty"};

/* The digits of a number, and the marks between them. */
typedef struct digit_groups {
    int64_t count;
    bool is_number;     /* the marks can be thousands marks, and then perhaps a decimal mark */
    bool has_thousands; /* which they must be, unless the cell is a list */
    bool are_like_ids;  /* each group has three digits, of which the first is not 0 */
} digit_groups;

/* The length of a mark that a digit follows, or 0. Some locales use no-break spaces. */
static int64_t mark_length(span text)
{
    static const char *const marks[] = {",", ".", " ", "'", "\xc2\xa0", "\xe2\x80\xaf"};
    for (int i = 0; i < COUNT_OF(marks); i++) {
        int64_t length = (int64_t)strlen(marks[i]);
        if (text.length > length && memcmp(text.data, marks[i], (size_t)length) == 0 &&
            is_digit(text.data[length])) {
            return length;
        }
    }
    return 0;
}

static span take_digits(span *text)
{
    span digits = {text->data, 0};
    while (digits.length < text->length && is_digit(text->data[digits.length])) {
        digits.length++;
    }
    *text = (span){text->data + digits.length, text->length - digits.length};
    return digits;
}

/* The text starts with a digit. */
static digit_groups take_groups(span *text)
{
    span first = take_digits(text);
    digit_groups g = {1, true, .are_like_ids = first.length == 3 && first.data[0] != '0'};
    bool may_group = first.length <= 3 && first.data[0] != '0';
    char thousands_mark = 0;
    for (int64_t length = 0; (length = mark_length(*text)) > 0; g.count++) {
        char mark = text->data[0];
        *text = (span){text->data + length, text->length - length};
        span digits = take_digits(text);
        bool is_group = may_group && digits.length == 3 && (g.count == 1 || mark == thousands_mark);
        g.is_number &= is_group ||
                       (is_one_of(mark, ".,") && mark != thousands_mark && mark_length(*text) == 0);
        g.has_thousands |= is_group && (mark != '.' || g.count > 1);
        g.are_like_ids &= is_group && digits.data[0] != '0';
        if (is_group) {
            thousands_mark = mark;
        }
    }
    g.has_thousands |= g.count > 2;
    return g;
}

static bool has_currency_sign(span text)
{
    static const char *const signs[] = {"$",        "\xe2\x82" /* the euro and its neighbours */,
                                        "\xc2\xa3", "\xc2\xa5",
                                        "USD",      "EUR",
                                        "GBP",      "CHF",
                                        "JPY",      "CNY",
                                        "INR",      "Rs.",
                                        "Rs "};
    bool has_one = false;
    for (int i = 0; i < COUNT_OF(signs); i++) {
        has_one |= memmem(text.data, (size_t)text.length, signs[i], strlen(signs[i])) != NULL;
    }
    return has_one;
}

/* Accountants write (12) or 12-, and typesetters use Unicode's minus. */
static bool has_odd_sign(span before, span after)
{
    return span_equals(before, span_of("\xe2\x88\x92")) || span_equals(after, span_of("-")) ||
           (span_equals(before, span_of("(")) && span_equals(after, span_of(")")));
}

static flaw flaw_of_unit(span unit)
{
    if (memmem(unit.data, (size_t)unit.length, " day", strlen(" day")) &&
        memchr(unit.data, ':', (size_t)unit.length)) {
        return FLAW_DURATION;
    }
    bool is_word = unit.length <= MAX_UNIT_BYTES && !is_one_of(unit.data[0], ",;|^");
    for (int64_t i = 0; is_word && i < unit.length; i++) {
        is_word = !is_digit(unit.data[i]);
    }
    if (!is_word || has_currency_sign(unit)) {
        return is_word ? FLAW_CURRENCY : FLAW_TEXT;
    }
    return unit.data[unit.length - 1] == '%' ? FLAW_PERCENT : FLAW_UNIT;
}

static flaw flaw_of(span cell, decimal_mark mark, digit_groups *groups)
{
    double number = 0;
    mark_shown shown;
    *groups = (digit_groups){.are_like_ids = true};
    if (value_to_number(cell, mark, &number, &shown) || is_null_mark(cell)) {
        return FLAW_NONE;
    }
    span prefix = {cell.data, 0};
    while (prefix.length < cell.length && !is_digit(cell.data[prefix.length])) {
        prefix.length++;
    }
    span rest = {cell.data + prefix.length, cell.length - prefix.length};
    bool has_currency = prefix.length <= MAX_CURRENCY_BYTES && has_currency_sign(prefix);
    bool is_bare = prefix.length == 0 || (prefix.length == 1 && is_one_of(prefix.data[0], "+-"));
    if (rest.length == 0) {
        return FLAW_TEXT;
    }
    *groups = take_groups(&rest);
    if (groups->is_number && has_odd_sign(prefix, rest)) {
        return FLAW_SIGN;
    }
    if (!groups->is_number || !(has_currency || is_bare)) {
        return FLAW_TEXT;
    }
    if (rest.length > 0) {
        return flaw_of_unit(rest);
    }
    return has_currency            ? FLAW_CURRENCY
           : groups->has_thousands ? FLAW_THOUSANDS
                                   : FLAW_DECIMAL_MARK;
}

/* The flaws of a column's first values. */
typedef struct flaw_census {
    int64_t values;
    int64_t counts[FLAW_COUNT];
    span examples[FLAW_COUNT];
    bool are_like_ids;
    bool has_fraction; /* which codes and hashes have not */
} flaw_census;

static bool has_fraction(span cell, decimal_mark mark)
{
    const char *at = memchr(cell.data, MARK_BYTES[mark], (size_t)cell.length - 1);
    return at && is_digit(at[1]);
}

static flaw_census count_flaws(const data_excerpt *x, const excerpt_column *c)
{
    flaw_census census = {min64(column_distinct(c), PROBED_VALUES), .are_like_ids = true};
    for (int64_t value = 1; value <= census.values; value++) {
        digit_groups groups;
        span cell = column_value(c, value);
        flaw f = flaw_of(cell, x->mark, &groups);
        if (census.counts[f]++ == 0) {
            census.examples[f] = cell;
        }
        census.are_like_ids &= groups.are_like_ids && f <= FLAW_THOUSANDS;
        census.has_fraction |= f != FLAW_TEXT && has_fraction(cell, x->mark);
    }
    return census;
}

/* One group in ten of an amount starts with 0, and its first group is often short. */
bool amounts_fill(const data_excerpt *x, const excerpt_column *c)
{
    flaw_census census = count_flaws(x, c);
    bool are_tuples = census.counts[FLAW_SIGN] > census.values * 9 / 10;
    return census.counts[FLAW_TEXT] <= census.values / 200 && !census.are_like_ids && !are_tuples;
}

/* The commonest flaw, with a preference for those of amounts. */
static flaw chief_flaw(const flaw_census *census)
{
    flaw chief = FLAW_THOUSANDS;
    for (flaw f = FLAW_THOUSANDS; f < FLAW_TEXT; f++) {
        chief = census->counts[f] > census->counts[chief] ? f : chief;
    }
    return census->counts[chief] > 0 ? chief : FLAW_TEXT;
}

/* A table serves as well for a few values such as 2h and 1d, and for codes among which some have
 * letters. */
sb_status amounts_explain(const evidence *e, role *r)
{
    flaw_census census = count_flaws(e->excerpt, r->column);
    flaw chief = chief_flaw(&census);
    int64_t texts = census.counts[FLAW_TEXT];
    bool is_sure = chief < FLAW_UNIT || census.has_fraction;
    bool is_likely = census.values > MAX_CATEGORIES &&
                     (r->kind == KIND_LEFT_OUT || census.counts[FLAW_UNIT] > census.values / 2);
    if (census.counts[chief] == 0 ||
        !(is_sure ? texts <= census.values / 2 : is_likely && texts <= census.values / 10)) {
        return SB_OK;
    }
    return role_warn(e, r,
                     r->has_table ? "is mostly numbers, but not dense because of cells such as "
                                  : "cannot be read as numbers, because of cells such as ",
                     census.examples[chief], ADVICE[chief]);
}
