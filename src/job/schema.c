/* Reads and writes the fields that are single values or lists. */
#include "job/schema.h"

#include <math.h>

#include "base/numbers.h"
#include "base/text.h"

static sb_status at_value(sb_status status, const field *spec, const tree_node *value)
{
    return status_at(status, "%s: %s", value->place, spec->key);
}

static sb_status expect_text(const field *spec, const tree_node *value)
{
    if (value->kind == NODE_LIST || value->kind == NODE_MAP) {
        return at_value(REFUSE("needs a single value, not a list or keys"), spec, value);
    }
    if (value->kind == NODE_EMPTY || !value->text[0]) {
        return at_value(REFUSE("is empty; put quotes around a value such as \"|\" or \"#\", or "
                               "write null for the default"),
                        spec, value);
    }
    return SB_OK;
}

static sb_status read_text(arena *memory, const field *spec, const tree_node *value, void *target)
{
    (void)memory;
    SB_TRY(expect_text(spec, value));
    *(const char **)target = value->text;
    return SB_OK;
}

static sb_status read_number(const field *spec, const tree_node *value, bool whole, double *number)
{
    SB_TRY(expect_text(spec, value));
    span text = span_of(value->text);
    if (!span_to_double(text, '.', number) || *number < spec->least || *number > spec->most ||
        (whole && *number != floor(*number))) {
        return at_value(REFUSE(QUOTED " is not a %snumber from %.16g to %.16g", QUOTE(text),
                               whole ? "whole " : "", spec->least, spec->most),
                        spec, value);
    }
    return SB_OK;
}

static sb_status read_real(arena *memory, const field *spec, const tree_node *value, void *target)
{
    (void)memory;
    return read_number(spec, value, false, target);
}

static sb_status read_integer(arena *memory, const field *spec, const tree_node *value,
                              void *target)
{
    (void)memory;
    double number = 0;
    SB_TRY(read_number(spec, value, true, &number));
    *(int64_t *)target = (int64_t)number;
    return SB_OK;
}

static sb_status read_choice(arena *memory, const field *spec, const tree_node *value, void *target)
{
    (void)memory;
    SB_TRY(expect_text(spec, value));
    return at_value(span_to_choice(span_of(value->text), spec->choices, target), spec, value);
}

static sb_status read_flag(arena *memory, const field *spec, const tree_node *value, void *target)
{
    static const char *const false_then_true[] = {"false", "true", "no", "yes", "off", "on", NULL};
    field words = {.key = spec->key, .choices = false_then_true};
    int choice = 0;
    SB_TRY(read_choice(memory, &words, value, &choice));
    *(bool *)target = choice % 2;
    return SB_OK;
}

sb_status list_items(const field *spec, const tree_node *value, int64_t most,
                     const tree_node **items, int64_t *count)
{
    *items = value->kind == NODE_LIST ? value->children : value;
    *count = value->kind == NODE_LIST ? value->child_count : 1;
    if (*count > most) {
        return at_value(REFUSE("has more than %" PRId64 " items", most), spec, value);
    }
    return SB_OK;
}

static sb_status read_names(arena *memory, const field *spec, const tree_node *value, void *target)
{
    name_list *names = target;
    const tree_node *items = NULL;
    SB_TRY(list_items(spec, value, MAX_LIST_ITEMS, &items, &names->count));
    SB_TRY(RESERVE(memory, names->items, names->count));
    for (int64_t i = 0; i < names->count; i++) {
        SB_TRY(read_text(memory, spec, &items[i], &names->items[i]));
    }
    return SB_OK;
}

static sb_status read_sizes(arena *memory, const field *spec, const tree_node *value, void *target)
{
    size_list *sizes = target;
    const tree_node *items = NULL;
    SB_TRY(list_items(spec, value, spec->most_items, &items, &sizes->count));
    SB_TRY(RESERVE(memory, sizes->items, sizes->count));
    for (int64_t i = 0; i < sizes->count; i++) {
        SB_TRY(read_integer(memory, spec, &items[i], &sizes->items[i]));
    }
    return SB_OK;
}

static bool *flag_of(const field *spec, const void *member)
{
    return (bool *)((const char *)member - spec->offset + spec->flag_offset);
}

static sb_status read_pair(arena *memory, const field *spec, const tree_node *value, void *target)
{
    (void)memory;
    double *pair = target;
    if (value->kind != NODE_LIST || value->child_count != 2) {
        return at_value(REFUSE("needs a list of two numbers, as in [0.5, 0.75]"), spec, value);
    }
    *flag_of(spec, target) = true;
    SB_TRY(read_number(spec, &value->children[0], false, &pair[0]));
    return read_number(spec, &value->children[1], false, &pair[1]);
}

static sb_status read_id(arena *memory, const field *spec, const tree_node *value, void *target)
{
    (void)memory;
    SB_TRY(expect_text(spec, value));
    span text = span_of(value->text);
    *flag_of(spec, target) = true;
    return span_to_int64(text, target)
               ? SB_OK
               : at_value(
                     REFUSE(QUOTED " is not a signed 64-bit integer in plain digits", QUOTE(text)),
                     spec, value);
}

static json_t *write_text(const field *spec, const void *source)
{
    (void)spec;
    const char *text = *(const char *const *)source;
    return text ? json_string(text) : json_null();
}

static json_t *write_integer(const field *spec, const void *source)
{
    int64_t value = *(const int64_t *)source;
    bool is_set = (double)value >= spec->least && (double)value <= spec->most;
    return is_set ? json_integer(value) : json_null();
}

static json_t *write_real(const field *spec, const void *source)
{
    double value = *(const double *)source;
    return value != 0 || spec->least <= 0 ? json_real_or_null(value) : json_null();
}

static json_t *write_flag(const field *spec, const void *source)
{
    (void)spec;
    return json_boolean(*(const bool *)source);
}

static json_t *write_choice(const field *spec, const void *source)
{
    return write_text(spec, &spec->choices[*(const int *)source]);
}

static json_t *write_names(const field *spec, const void *source)
{
    (void)spec;
    const name_list *names = source;
    return names->items ? json_of_names(names->items, names->count) : json_null();
}

static json_t *write_sizes(const field *spec, const void *source)
{
    (void)spec;
    const size_list *sizes = source;
    if (!sizes->items) {
        return json_null();
    }
    json_t *list = json_array();
    for (int64_t i = 0; i < sizes->count; i++) {
        list = json_push(list, json_integer(sizes->items[i]));
    }
    return list;
}

static json_t *write_pair(const field *spec, const void *source)
{
    const double *pair = source;
    return *flag_of(spec, source) ? json_pack("[f, f]", pair[0], pair[1]) : json_null();
}

static json_t *write_id(const field *spec, const void *source)
{
    return *flag_of(spec, source) ? json_integer(*(const int64_t *)source) : json_null();
}

const field_type PAIR = {read_pair, write_pair};
const field_type ID = {read_id, write_id};
const field_type TEXT = {read_text, write_text};
const field_type INTEGER = {read_integer, write_integer};
const field_type REAL = {read_real, write_real};
const field_type FLAG = {read_flag, write_flag};
const field_type CHOICE = {read_choice, write_choice};
const field_type NAMES = {read_names, write_names};
const field_type SIZES = {read_sizes, write_sizes};
