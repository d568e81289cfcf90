/* The type of a map, whose keys are a table of fields. */
#include "core/numbers.h"
#include "job/schema.h"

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

static bool is_merge(const tree_node *entry)
{
    return strcmp(entry->key, "<<") == 0;
}

static sb_status read_entry(arena *memory, const field *section, const tree_node *entry,
                            void *target)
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
    return spec->type->read(memory, spec, entry, (char *)target + spec->offset);
}

static sb_status check_first_use(const tree_node *map, const tree_node *entry)
{
    for (const tree_node *earlier = map->children; earlier < entry; earlier++) {
        if (strcmp(earlier->key, entry->key) == 0) {
            return REFUSE("%s: key \"%s\" appears twice, first at %s; keep one", entry->place,
                          entry->key, earlier->place);
        }
    }
    return SB_OK;
}

static sb_status read_section(arena *memory, const field *spec, const tree_node *value,
                              void *target)
{
    if (value->kind != NODE_MAP) {
        return REFUSE("%s: %s needs keys, as in {%s: ...}", value->place, spec->key,
                      spec->fields[0].key);
    }
    const tree_node *entries = value->children;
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

static json_t *write_section(const field *spec, const void *source)
{
    json_t *section = json_object();
    for (const field *f = spec->fields; f->key; f++) {
        json_t *value = f->type->write(f, (const char *)source + f->offset);
        section = json_is_null(value) ? section : json_put(section, f->key, value);
    }
    return section;
}

const field_type SECTION = {read_section, write_section};
