/* Walks the tree along a dotted path, and replaces the node at its end. */
#include "job/override.h"

#include <string.h>

#include "format/json.h"

/* Only brackets and quotes make a setting's value YAML, so that "|" or "*.csv" stays text. */
static sb_status read_setting_value(arena *memory, const char *place, const char *text,
                                    tree_node *value)
{
    if (text[0] && strchr("[{\"'", text[0])) {
        return document_parse_value(memory, place, span_of(text), value);
    }
    *value = (tree_node){.kind = text_means_null(span_of(text)) ? NODE_EMPTY : NODE_TEXT,
                         .place = place};
    return arena_print(memory, &value->text, "%s", text);
}

static tree_node *find_entry(const tree_node *map, span key)
{
    if (map->kind != NODE_MAP) {
        return NULL;
    }
    for (int64_t i = 0; i < map->child_count; i++) {
        if (span_equals(span_of(map->children[i].key), key)) {
            return &map->children[i];
        }
    }
    return NULL;
}

/* An item goes by its name, or else by its label or its column, and always by its position. */
static tree_node *find_item(const tree_node *list, span word)
{
    for (int64_t i = 0; i < list->child_count; i++) {
        const tree_node *name = find_entry(&list->children[i], span_of("name"));
        name = name ? name : find_entry(&list->children[i], span_of("label"));
        name = name ? name : find_entry(&list->children[i], span_of("column"));
        if (name && name->text && span_equals(span_of(name->text), word)) {
            return &list->children[i];
        }
    }
    int64_t position = 0;
    bool found = span_to_int64(word, &position) && position >= 0 && position < list->child_count;
    return found ? &list->children[position] : NULL;
}

/* Gives the node children of its own, so that changing them leaves its aliases alone. */
static sb_status unshare_children(arena *memory, tree_node *parent)
{
    if (parent->has_own_children) {
        return SB_OK;
    }
    tree_node shared = *parent;
    parent->has_own_children = true;
    parent->children = NULL;
    parent->child_count = 0;
    for (int64_t i = 0; i < shared.child_count; i++) {
        SB_TRY(tree_append(memory, parent, shared.children[i]));
    }
    return SB_OK;
}

/* Moves `*at` to its child called `word`. A map that lacks the child gains it. */
static sb_status enter(arena *memory, const char *place, span word, tree_node **at)
{
    tree_node *parent = *at;
    SB_TRY(unshare_children(memory, parent));
    if (parent->kind == NODE_EMPTY) {
        parent->kind = NODE_MAP;
    }
    if (parent->kind == NODE_MAP && !find_entry(parent, word)) {
        tree_node entry = {.place = place};
        SB_TRY(span_copy(memory, word, &entry.key));
        SB_TRY(tree_append(memory, parent, entry));
    }
    tree_node *child =
        parent->kind == NODE_MAP ? find_entry(parent, word) : find_item(parent, word);
    if (!child) {
        return REFUSE("%s: the job has no " QUOTED " there", place, QUOTE(word));
    }
    *at = child;
    return SB_OK;
}

sb_status override_apply(arena *memory, tree_node *root, const char *setting)
{
    const char *place = NULL;
    SB_TRY(arena_print(memory, &place, "--set %s", setting));
    if (!json_is_utf8(setting)) {
        return REFUSE("%s: is not UTF-8 text, as a job must be", place);
    }
    const char *equals = strchr(setting, '=');
    if (!equals || equals == setting) {
        return REFUSE("%s: write a key and a value, as in train.epochs=2", place);
    }
    tree_node *at = root;
    const char *next = setting;
    for (int depth = 1; next < equals; depth++) {
        if (depth > MAX_JOB_DEPTH) {
            return REFUSE("%s: is nested more than %d levels deep", place, MAX_JOB_DEPTH);
        }
        span word = {next, (int64_t)strcspn(next, ".=")};
        SB_TRY(enter(memory, place, word, &at));
        next += word.length + 1;
    }
    const char *key = at->key;
    SB_TRY(read_setting_value(memory, place, equals + 1, at));
    at->key = key;
    return SB_OK;
}
