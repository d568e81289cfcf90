/* The readers of single values, lists and maps. */
#include "job/schema.h"

#include <math.h>

#include "core/numbers.h"
#include "core/text.h"

static sb_status at_value(sb_status status, const field *spec, const node *value)
{
    return status_at(status, "%s: %s", value->place, spec->key);
}

static sb_status expect_text(const field *spec, const node *value)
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

sb_status read_text(arena *memory, const field *spec, const node *value, void *target)
{
    (void)memory;
    SB_TRY(expect_text(spec, value));
    *(const char **)target = value->text;
    return SB_OK;
}

static sb_status read_number(const field *spec, const node *value, bool whole, double *number)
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

sb_status read_real(arena *memory, const field *spec, const node *value, void *target)
{
    (void)memory;
    return read_number(spec, value, false, target);
}

sb_status read_integer(arena *memory, const field *spec, const node *value, void *target)
{
    (void)memory;
    double number = 0;
    SB_TRY(read_number(spec, value, true, &number));
    *(int64_t *)target = (int64_t)number;
    return SB_OK;
}

sb_status read_choice(arena *memory, const field *spec, const node *value, void *target)
{
    (void)memory;
    SB_TRY(expect_text(spec, value));
    return at_value(span_to_choice(span_of(value->text), spec->choices, target), spec, value);
}

sb_status read_flag(arena *memory, const field *spec, const node *value, void *target)
{
    static const char *const false_then_true[] = {"false", "true", "no", "yes", "off", "on", NULL};
    field words = {.key = spec->key, .choices = false_then_true};
    int choice = 0;
    SB_TRY(read_choice(memory, &words, value, &choice));
    *(bool *)target = choice % 2;
    return SB_OK;
}

/* A single value counts as a list of one. */
static sb_status list_items(const field *spec, const node *value, int64_t most, const node **items,
                            int64_t *count)
{
    *items = value->kind == NODE_LIST ? value->children : value;
    *count = value->kind == NODE_LIST ? value->child_count : 1;
    if (*count > most) {
        return at_value(REFUSE("has more than %" PRId64 " items", most), spec, value);
    }
    return SB_OK;
}

sb_status read_names(arena *memory, const field *spec, const node *value, void *target)
{
    name_list *names = target;
    const node *items = NULL;
    SB_TRY(list_items(spec, value, MAX_LIST_ITEMS, &items, &names->count));
    SB_TRY(RESERVE(memory, names->items, names->count));
    for (int64_t i = 0; i < names->count; i++) {
        SB_TRY(read_text(memory, spec, &items[i], &names->items[i]));
    }
    return SB_OK;
}

sb_status read_sizes(arena *memory, const field *spec, const node *value, void *target)
{
    size_list *sizes = target;
    const node *items = NULL;
    SB_TRY(list_items(spec, value, MAX_SIZE_ITEMS, &items, &sizes->count));
    SB_TRY(RESERVE(memory, sizes->items, sizes->count));
    for (int64_t i = 0; i < sizes->count; i++) {
        SB_TRY(read_integer(memory, spec, &items[i], &sizes->items[i]));
    }
    return SB_OK;
}

static const field *nearest_field(const field *fields, span key)
{
    const field *nearest = fields;
    int64_t least = INT64_MAX;
    for (const field *f = fields; f->key; f++) {
        int64_t distance = edit_distance(key, span_of(f->key));
        if (distance < least) {
            least = distance;
            nearest = f;
        }
    }
    return nearest;
}

static bool is_merge(const node *entry)
{
    return strcmp(entry->key, "<<") == 0;
}

static sb_status read_entry(arena *memory, const field *section, const node *entry, void *target)
{
    span key = span_of(entry->key);
    const field *spec = nearest_field(section->fields, key);
    if (strcmp(spec->key, entry->key) != 0) {
        return REFUSE("%s: unknown key " QUOTED " in %s; the nearest known key is \"%s\"",
                      entry->place, QUOTE(key), section->key, spec->key);
    }
    /* A bare key is more often an accident than a wish for the default: an unset shell variable, or
     * a value that YAML took for a comment. A section with no keys is harmless. */
    if (entry->kind == NODE_EMPTY && (spec->fields || entry->text[0])) {
        return SB_OK;
    }
    return spec->read(memory, spec, entry, (char *)target + spec->offset);
}

static sb_status check_first_use(const node *map, const node *entry)
{
    for (const node *earlier = map->children; earlier < entry; earlier++) {
        if (strcmp(earlier->key, entry->key) == 0) {
            return REFUSE("%s: key \"%s\" appears twice, first at %s; keep one", entry->place,
                          entry->key, earlier->place);
        }
    }
    return SB_OK;
}

sb_status read_section(arena *memory, const field *spec, const node *value, void *target)
{
    if (value->kind != NODE_MAP) {
        return REFUSE("%s: %s needs keys, as in {%s: ...}", value->place, spec->key,
                      spec->fields[0].key);
    }
    const node *entries = value->children;
    /* YAML's "<<: *anchor" gives defaults, wherever in the map it stands. */
    for (int64_t i = 0; i < value->child_count; i++) {
        if (is_merge(&entries[i])) {
            SB_TRY(check_first_use(value, &entries[i]));
            SB_TRY(read_section(memory, spec, &entries[i], target));
        }
    }
    for (int64_t i = 0; i < value->child_count; i++) {
        if (!is_merge(&entries[i])) {
            SB_TRY(check_first_use(value, &entries[i]));
            SB_TRY(read_entry(memory, spec, &entries[i], target));
        }
    }
    return SB_OK;
}
