/* Tries each likely separator on a column's first values, and takes the first that gives items
 * which are like ids or tags, and not like the parts of a name or a sentence. */
#include "starter/list_forms.h"

#include "source/columns.h"
#include "source/values.h"
#include "starter/ranking.h"

enum { PROBED_VALUES = 2000, MAX_CATEGORIES = 100, MIN_ROWS_OF_A_NAME = 10 };

/* How much it takes to believe that a character separates items. */
typedef enum separator_kind {
    RARE_IN_TEXT,
    COMMON_IN_TEXT,
    COMMON_IN_IDS,
} separator_kind;

/* In the order in which they are tried. Hive separates items by \2, or by \1 in a file of one
 * column, and their parts by the next control characters. */
static const struct {
    const char *bytes;
    separator_kind kind;
} SEPARATORS[] = {
    {"\2\1\3\4\5\6\a\b\v\f\16\17\20\21\22\23\24\25\26\27\30\31\32\33\34\35\36\37\177|^;\t",
     RARE_IN_TEXT},
    {", \n", COMMON_IN_TEXT},
    {"#&+/_-:~>", COMMON_IN_IDS}};

static const char *const WEIGHT_SEPARATORS[] = {"\3", ":", "="};

/* Shares of the occurrences of some items. */
typedef struct item_traits {
    double like_ids;   /* one word, with a digit */
    double punctuated; /* a word that ends as in a sentence */
    double spaces;     /* the mean number in an item */
} item_traits;

static item_traits traits_of(const list_items *items)
{
    item_traits traits = {0};
    for (int64_t i = 0; i < items->distinct.words.count; i++) {
        span item = dictionary_word(&items->distinct.words, i);
        double share = (double)items->distinct.counts[i] / (double)items->occurrences;
        int64_t spaces = 0;
        bool has_digit = false;
        for (int64_t at = 0; at < item.length; at++) {
            spaces += item.data[at] == ' ';
            has_digit |= is_digit(item.data[at]);
        }
        traits.like_ids += has_digit && spaces == 0 ? share : 0;
        traits.punctuated += !has_digit && strchr(".,!?", item.data[item.length - 1]) ? share : 0;
        traits.spaces += (double)spaces * share;
    }
    return traits;
}

/* Tags are much fewer than their combinations, and the words of titles are not. A name always has
 * as many parts, and comes again as a whole. */
static bool are_items(const list_items *items, int64_t cells, separator_kind kind)
{
    item_traits traits = traits_of(items);
    bool are_ids = traits.like_ids > 0.95;
    bool are_words = traits.punctuated < 0.03 && traits.spaces < 2;
    bool lengths_vary = items->longest > items->shortest && items->longest >= 3;
    bool are_few = items->distinct.words.count <= cells / 2;
    bool are_names = items->longest == items->shortest &&
                     items->occurrences >= MIN_ROWS_OF_A_NAME * cells * items->longest;
    switch (kind) {
    case RARE_IN_TEXT:
        return are_ids || (traits.spaces < 3 &&
                           (cells > MAX_CATEGORIES || items->distinct.words.count < cells));
    case COMMON_IN_TEXT:
        return (are_ids && (lengths_vary || items->longest >= 4)) ||
               (are_words && are_few && (are_ids || !are_names));
    case COMMON_IN_IDS:
        break;
    }
    return are_ids && items->longest >= items->shortest + 2 &&
           items->distinct.words.count <= items->occurrences / 2;
}

static int64_t values_holding(const excerpt_column *c, int64_t probed, char byte)
{
    int64_t count = 0;
    for (int64_t value = 1; value <= probed; value++) {
        span cell = column_value(c, value);
        count += memchr(cell.data, byte, (size_t)cell.length) != NULL;
    }
    return count;
}

/* Parentheses must hold a comma somewhere, unlike those of (none) and (direct). */
static bool are_bracketed(const excerpt_column *c, int64_t probed)
{
    int64_t lists = 0;
    int64_t others = 0;
    for (int64_t value = 1; value <= probed; value++) {
        span cell = column_value(c, value);
        bool is_list = value_open_list_of(cell, span_of(",")).length < cell.length;
        lists += is_list;
        others += !is_list && !is_null_mark(cell);
    }
    return lists > 10 * others;
}

/* Whole numbers after the separator are weights only if they vary less than what is before it,
 * since shop:17 is one id. */
static sb_status have_weights(const list_items *items, span separator, bool *have)
{
    SCOPED_ARENA(scratch);
    dictionary ids = {0};
    dictionary weights = {0};
    int64_t weighted = 0;
    bool has_fraction = false;
    *have = false;
    for (int64_t i = 0; i < items->distinct.words.count; i++) {
        span id = dictionary_word(&items->distinct.words, i);
        span weight;
        value_take_weight(&id, separator, &weight);
        double number = 0;
        int64_t ignored = 0;
        if (weight.length > 0 && !span_to_double(weight, '.', &number)) {
            return SB_OK;
        }
        weighted += weight.length > 0 ? items->distinct.counts[i] : 0;
        has_fraction |= number != floor(number);
        SB_TRY(dictionary_add(&scratch, &ids, id, &ignored));
        SB_TRY(dictionary_add(&scratch, &weights, weight, &ignored));
    }
    *have = weighted > items->occurrences / 2 && (has_fraction || weights.count < ids.count);
    return SB_OK;
}

static sb_status find_weights(const list_items *items, list_form *form)
{
    bool have = false;
    for (int i = 0; !have && i < COUNT_OF(WEIGHT_SEPARATORS); i++) {
        SB_TRY(have_weights(items, span_of(WEIGHT_SEPARATORS[i]), &have));
        form->weight_separator = have ? WEIGHT_SEPARATORS[i] : NULL;
    }
    return SB_OK;
}

/* A list that the format or its brackets show needs no more evidence. `kind` is NULL for those. */
static sb_status try_form(const excerpt_column *c, const separator_kind *kind, list_form *form,
                          bool *fits)
{
    SCOPED_ARENA(scratch);
    int64_t probed = min64(column_distinct(c), PROBED_VALUES);
    list_items items;
    SB_TRY(list_items_count(&scratch, c, *form, probed, &items));
    SB_TRY(find_weights(&items, form));
    bool are_pairs = kind && *kind != COMMON_IN_IDS && form->weight_separator;
    *fits = !items.is_ambiguous &&
            (!kind || are_pairs || (items.longest > 1 && are_items(&items, probed, *kind)));
    return SB_OK;
}

sb_status list_form_find(arena *memory, const data_excerpt *x, const excerpt_column *c,
                         list_form *form, bool *has_lists)
{
    int64_t probed = min64(column_distinct(c), PROBED_VALUES);
    bool has_brackets = are_bracketed(c, probed);
    *form = (list_form){.separator = c->own_separator};
    *has_lists = false;
    if (c->own_separator || has_brackets || names_hold(x->config->lists, c->name)) {
        SB_TRY(try_form(c, NULL, form, has_lists));
    }
    for (int i = 0; !*has_lists && i < COUNT_OF(SEPARATORS); i++) {
        for (const char *byte = SEPARATORS[i].bytes; !*has_lists && *byte; byte++) {
            if (values_holding(c, probed, *byte) > probed / 50) {
                *form = (list_form){0};
                SB_TRY(span_copy(memory, (span){byte, 1}, &form->separator));
                SB_TRY(try_form(c, has_brackets ? NULL : &SEPARATORS[i].kind, form, has_lists));
            }
        }
    }
    return SB_OK;
}
