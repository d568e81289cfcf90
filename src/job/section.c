/* Reads and writes a SECTION: a YAML map whose keys are a table of fields. */
#include "base/numbers.h"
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

static bool is_stated_null(const tree_node *entry)
{
    return entry->kind == NODE_EMPTY && entry->text[0];
}

static sb_status find_field(const field *section, const tree_node *entry, const field **spec)
{
    span key = span_of(entry->key);
    *spec = nearest_field(section->fields, key);
    if (strcmp((*spec)->key, entry->key) != 0) {
        return REFUSE("%s: unknown key " QUOTED " in %s; the nearest known key is \"%s\"",
                      entry->place, QUOTE(key), section->key, (*spec)->key);
    }
    return SB_OK;
}

static sb_status read_entry(arena *memory, const field *spec, const tree_node *entry, void *target)
{
    /* An explicit null keeps the default. A key with no value is left to its reader to refuse,
     * since it is usually an accident: an unset shell variable, or a value that YAML took for a
     * comment. An empty section is harmless. */
    bool is_empty_section = entry->kind == NODE_EMPTY && spec->fields && !spec->has_short_form;
    if (is_empty_section || is_stated_null(entry)) {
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

/* A map, and the one that merges it with YAML's "<<: *anchor". */
typedef struct merged_map {
    const tree_node *map;
    const struct merged_map *into; /* or NULL */
} merged_map;

/* Whether a map that merges this one sets the key to null. That asks for the default, not for the
 * merged value. */
static bool is_cleared(const merged_map *merged, const char *key)
{
    for (const merged_map *outer = merged->into; outer; outer = outer->into) {
        for (int64_t i = 0; i < outer->map->child_count; i++) {
            const tree_node *entry = &outer->map->children[i];
            if (is_stated_null(entry) && strcmp(entry->key, key) == 0) {
                return true;
            }
        }
    }
    return false;
}

static sb_status read_map(arena *memory, const field *spec, merged_map merged, void *target)
{
    const tree_node *map = merged.map;
    if (map->kind != NODE_MAP) {
        return REFUSE("%s: %s needs keys, as in {%s: ...}", map->place, spec->key,
                      spec->fields[0].key);
    }
    /* A merge is read first, wherever it stands, so that the map's own keys override it. */
    for (int64_t i = 0; i < map->child_count; i++) {
        const tree_node *entry = &map->children[i];
        if (is_merge(entry)) {
            SB_TRY(check_first_use(map, entry));
            SB_TRY(read_map(memory, spec, (merged_map){entry, &merged}, target));
        }
    }
    for (int64_t i = 0; i < map->child_count; i++) {
        const tree_node *entry = &map->children[i];
        if (!is_merge(entry)) {
            const field *known = NULL;
            SB_TRY(check_first_use(map, entry));
            SB_TRY(find_field(spec, entry, &known));
            if (!is_cleared(&merged, entry->key)) {
                SB_TRY(read_entry(memory, known, entry, target));
            }
        }
    }
    return SB_OK;
}

static sb_status read_section(arena *memory, const field *spec, const tree_node *value,
                              void *target)
{
    return read_map(memory, spec, (merged_map){.map = value}, target);
}

json_t *section_write(const field *spec, const void *source)
{
    json_t *section = json_object();
    for (const field *f = spec->fields; f->key; f++) {
        json_t *value = f->type->write(f, (const char *)source + f->offset);
        section = json_is_null(value) ? section : json_put(section, f->key, value);
    }
    return section;
}

const field_type SECTION = {read_section, .write = section_write};
