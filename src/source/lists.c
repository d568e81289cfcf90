/* Detects how a list is written, and rewrites it with one known separator or takes its numbers.
 * Each cell is judged by itself, so a row reads the same on any rank and in any file. */
#include "source/lists.h"

#include <string.h>

#include "base/numbers.h"
#include "source/parquet.h"
#include "source/values.h"

static const char *const BRACKETS[] = {"[]", "{}", "()"};
static const char *const NULL_ITEMS[] = {"none", "null", "nan", "<na>"};

#define BLANKS " \t\r\n"
#define ALL_SEPARATORS ",;|^" BLANKS

static bool is_quote(char byte)
{
    return byte == '\'' || byte == '"';
}

static bool is_blank(char byte)
{
    return byte <= ' ' && is_one_of(byte, BLANKS);
}

static span skip(span text, int64_t count)
{
    return (span){text.data + count, text.length - count};
}

static span trim_blanks(span text)
{
    while (text.length > 0 && is_blank(text.data[0])) {
        text = skip(text, 1);
    }
    while (text.length > 0 && is_blank(text.data[text.length - 1])) {
        text.length--;
    }
    return text;
}

static bool open_brackets(span *list)
{
    *list = value_drop_constructor(*list);
    for (int i = 0; list->length >= 2 && i < COUNT_OF(BRACKETS); i++) {
        if (list->data[0] == BRACKETS[i][0] && list->data[list->length - 1] == BRACKETS[i][1]) {
            *list = (span){list->data + 1, list->length - 2};
            return true;
        }
    }
    return false;
}

/* The length, with its quotes, of the quoted string at the start of the text, or 0. */
static int64_t quoted_length(span text)
{
    const char *closing = text.length > 0 && is_quote(text.data[0])
                              ? memchr(text.data + 1, text.data[0], (size_t)text.length - 1)
                              : NULL;
    return closing ? closing + 1 - text.data : 0;
}

/* Removes the first item from `*list`, and returns it with any quotes. Each byte of `separators`
 * ends an item. */
static span take_item(span *list, const char *separators)
{
    *list = trim_blanks(*list);
    int64_t end = quoted_length(*list);
    while (end < list->length && !is_one_of(list->data[end], separators)) {
        end++;
    }
    span item = trim_blanks((span){list->data, end});
    *list = skip(*list, end + (end < list->length));
    return item;
}

/* As take_item, but blanks before a separator end no item of their own, and an empty item may
 * follow the last separator. */
static span take_place(span *list, const char *separators, bool *has_more)
{
    span item = take_item(list, separators);
    span rest = trim_blanks(
        (span){item.data + item.length, list->data + list->length - (item.data + item.length)});
    *has_more = rest.length > 0;
    *list = skip(rest, *has_more && is_one_of(rest.data[0], separators));
    return item;
}

/* Python prints NumPy's scalars as np.int64(3) or np.str_('a'). */
static span unwrap_scalar(span item)
{
    span prefix = span_of("np.");
    const char *opening = memchr(item.data, '(', (size_t)item.length);
    const char *end = item.data + item.length;
    bool is_wrapped = opening && end[-1] == ')' &&
                      span_equals((span){item.data, min64(item.length, prefix.length)}, prefix);
    return is_wrapped ? (span){opening + 1, end - opening - 2} : item;
}

static bool is_null(span item)
{
    bool is_null = false;
    for (int i = 0; i < COUNT_OF(NULL_ITEMS); i++) {
        is_null |= span_equals_folded(item, span_of(NULL_ITEMS[i]));
    }
    return is_null;
}

/* Whether these separators split the list beyond doubt, because every item is then quoted, a
 * number or a null. */
static bool splits_cleanly(span list, const char *separators)
{
    bool are_all_whole = true;
    while (are_all_whole && list.length > 0) {
        double number = 0;
        span item = take_item(&list, separators);
        are_all_whole = quoted_length(item) == item.length || span_to_double(item, '.', &number) ||
                        is_null(item);
    }
    return are_all_whole;
}

static bool holds_any(span text, const char *bytes)
{
    bool holds = false;
    for (int64_t i = 0; i < text.length; i++) {
        holds |= is_one_of(text.data[i], bytes);
    }
    return holds;
}

/* The bytes that separate the list's items, or NULL if that is ambiguous. Within brackets, only
 * NumPy separates by blanks, and it quotes all text. */
static const char *find_separators(span list, bool has_brackets)
{
    if (splits_cleanly(list, ALL_SEPARATORS)) {
        return ALL_SEPARATORS;
    }
    if (has_brackets) {
        bool is_abridged = memmem(list.data, (size_t)list.length, " ... ", strlen(" ... "));
        return is_abridged ? NULL : holds_any(list, ",") ? "," : "|";
    }
    return holds_any(list, "|") || !holds_any(list, ",;") ? "|" : NULL;
}

/* Whether a bracketed list can be split at the job's separator as it is. Quotes may hide a
 * separator, and commas show that the list is written in another way. */
static bool uses_separator(span list, span separator)
{
    return !holds_any(list, "'\",") &&
           memmem(list.data, (size_t)list.length, separator.data, (size_t)separator.length);
}

sb_status list_respell(span *cell, span *separator, bool keeps_places, char *room)
{
    span list = *cell;
    bool has_brackets = open_brackets(&list);
    if (separator->length > 0 && (!has_brackets || uses_separator(list, *separator))) {
        *cell = list;
        return SB_OK;
    }
    const char *separators = find_separators(list, has_brackets);
    if (!separators) {
        return REFUSE("cannot tell the items of the list " QUOTED
                      "; write it whole and in brackets, or give its table a list_separator",
                      QUOTE(*cell));
    }
    char *end = room;
    for (bool has_more = list.length > 0, is_first = true; has_more; is_first = false) {
        span item = unwrap_scalar(take_place(&list, separators, &has_more));
        if (quoted_length(item) > 0 && holds_any(item, "\\")) {
            return REFUSE("the list " QUOTED " has an escape; write its items as they are, with | "
                          "between them",
                          QUOTE(*cell));
        }
        item.length = has_brackets && is_null(item) ? 0 : item.length;
        if (keeps_places ? !is_first : item.length > 0 && end > room) {
            *end++ = TYPED_LIST_SEPARATOR[0];
        }
        end = mempcpy(end, item.data, (size_t)item.length);
    }
    *cell = (span){room, end - room};
    *separator = span_of(TYPED_LIST_SEPARATOR);
    return SB_OK;
}

typedef enum byte_role { IN_AN_ITEM, A_BLANK, A_COMMA, A_SEPARATOR } byte_role;

/* Any control character but a blank separates items, as in Hive's lists and in Parquet's. */
static byte_role role_of(char byte)
{
    switch (byte) {
    case ' ':
    case '\t':
    case '\r':
    case '\n':
        return A_BLANK;
    case ',':
        return A_COMMA;
    case ';':
    case '|':
    case '^':
        return A_SEPARATOR;
    default:
        return (unsigned char)byte < ' ' ? A_SEPARATOR : IN_AN_ITEM;
    }
}

/* A comma is a decimal mark just if something else separates the items, as in 0,5|1,5. */
number_list number_list_open(span cell)
{
    bool has_brackets = open_brackets(&cell);
    cell = trim_blanks(cell);
    bool has_separator = false;
    bool has_comma = cell.length > 0 && memchr(cell.data, ',', (size_t)cell.length);
    for (int64_t i = 0; has_comma && i < cell.length; i++) {
        has_separator |= role_of(cell.data[i]) == A_SEPARATOR;
    }
    if (has_brackets && has_comma && cell.data[cell.length - 1] == ',') {
        cell.length--; /* Python's tuple of one */
    }
    return (number_list){cell, has_separator ? ',' : '.', cell.length > 0};
}

span number_list_take(number_list *list)
{
    span rest = list->rest;
    span item = {rest.data, 0};
    for (; item.length < rest.length; item.length++) {
        byte_role role = role_of(rest.data[item.length]);
        if (role != IN_AN_ITEM && (role != A_COMMA || list->mark != ',')) {
            break;
        }
    }
    rest = trim_blanks(skip(rest, item.length));
    bool has_separator = rest.length > 0 && role_of(rest.data[0]) != IN_AN_ITEM;
    list->rest = trim_blanks(skip(rest, has_separator));
    list->has_more = rest.length > 0;
    if (item.length > 0 && is_digit(item.data[item.length - 1])) {
        return item;
    }
    item = value_unquote(unwrap_scalar(item));
    return is_null(item) ? (span){item.data, 0} : item;
}
