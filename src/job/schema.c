/* Reads and writes the fields that are single values or lists. */
#include "job/schema.h"

#include "base/numbers.h"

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

/* The layout of every list type's member. */
typedef struct any_list {
    char *items;
    int64_t count;
} any_list;

sb_status list_read(arena *memory, const field *spec, const tree_node *value, void *target)
{
    const field_type *type = spec->type;
    const tree_node *nodes = value->kind == NODE_LIST ? value->children : value;
    any_list list;
    memcpy(&list, target, sizeof list); /* a merged map may have filled it already */
    list.count = value->kind == NODE_LIST ? value->child_count : 1;
    int64_t most = spec->most_items ? spec->most_items : MAX_LIST_ITEMS;
    if (list.count > most) {
        return at_value(REFUSE("has more than %" PRId64 " items", most), spec, value);
    }
    SB_TRY(arena_reserve(memory, &list.items, list.count, type->item_bytes));
    memcpy(target, &list, sizeof list);
    for (size_t i = 0; i < (size_t)list.count; i++) {
        SB_TRY(type->item->read(memory, spec, &nodes[i], list.items + i * type->item_bytes));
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

json_t *text_write(const field *spec, const void *source)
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
    return text_write(spec, &spec->choices[*(const int *)source]);
}

static json_t *write_rare_choice(const field *spec, const void *source)
{
    return *(const int *)source ? write_choice(spec, source) : json_null();
}

json_t *list_write(const field *spec, const void *source)
{
    const field_type *type = spec->type;
    any_list list;
    memcpy(&list, source, sizeof list);
    json_t *written = list.items ? json_array() : json_null();
    for (size_t i = 0; list.items && i < (size_t)list.count; i++) {
        written = json_push(written, type->item->write(spec, list.items + i * type->item_bytes));
    }
    return written;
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

const field_type PAIR = {read_pair, .write = write_pair};
const field_type ID = {read_id, .write = write_id};
const field_type TEXT = {read_text, .write = text_write};
const field_type INTEGER = {read_integer, .write = write_integer};
const field_type REAL = {read_real, .write = write_real};
const field_type FLAG = {read_flag, .write = write_flag};
const field_type CHOICE = {read_choice, .write = write_choice};
const field_type RARE_CHOICE = {read_choice, .write = write_rare_choice};
const field_type NAMES = {list_read, list_write, &TEXT, sizeof(const char *)};
const field_type SIZES = {list_read, list_write, &INTEGER, sizeof(int64_t)};
