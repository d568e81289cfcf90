/* Converts between a job's tree and JSON. The tree holds numbers and flags as text. */
#include "job/document_json.h"

#include "base/numbers.h"

static sb_status read_single(arena *memory, const json_t *value, tree_node *node)
{
    node->kind = json_is_null(value) ? NODE_EMPTY : NODE_TEXT;
    switch (json_typeof(value)) {
    case JSON_STRING:
        node->is_quoted = true;
        return arena_print(memory, &node->text, "%s", json_string_value(value));
    case JSON_INTEGER:
        return arena_print(memory, &node->text, "%lld", json_integer_value(value));
    case JSON_REAL:
        return arena_print(memory, &node->text, "%s", text_of_real(json_real_value(value)).text);
    default:
        node->text = json_is_null(value) ? "null" : json_is_true(value) ? "true" : "false";
        return SB_OK;
    }
}

static bool has_children(const json_t *value)
{
    return json_is_object(value) || json_is_array(value);
}

static sb_status read_node(arena *memory, json_t *value, int depth, tree_node *node);

static sb_status read_map(arena *memory, json_t *map, int depth, tree_node *node)
{
    const char *key = NULL;
    json_t *value = NULL;
    node->kind = NODE_MAP;
    json_object_foreach (map, key, value) {
        tree_node child = {.place = node->place};
        SB_TRY(arena_print(memory, &child.key, "%s", key));
        if (has_children(value)) {
            SB_TRY(arena_print(memory, &child.place, "%s[" QUOTED "]", node->place,
                               QUOTE(span_of(key))));
        }
        SB_TRY(read_node(memory, value, depth + 1, &child));
        SB_TRY(tree_append(memory, node, child));
    }
    return SB_OK;
}

static sb_status read_list(arena *memory, json_t *list, int depth, tree_node *node)
{
    node->kind = NODE_LIST;
    for (size_t i = 0; i < json_array_size(list); i++) {
        tree_node child = {0};
        SB_TRY(arena_print(memory, &child.place, "%s[%zu]", node->place, i));
        SB_TRY(read_node(memory, json_array_get(list, i), depth + 1, &child));
        SB_TRY(tree_append(memory, node, child));
    }
    return SB_OK;
}

/* `node` has its place and key. */
static sb_status read_node(arena *memory, json_t *value, int depth, tree_node *node)
{
    if (depth > MAX_JOB_DEPTH) {
        return REFUSE("%s: is nested more than %d levels deep", node->place, MAX_JOB_DEPTH);
    }
    if (!has_children(value)) {
        return read_single(memory, value, node);
    }
    return json_is_object(value) ? read_map(memory, value, depth, node)
                                 : read_list(memory, value, depth, node);
}

sb_status document_parse_json(arena *memory, const char *source, span text, tree_node *root)
{
    SCOPED_ARENA(scratch);
    json_t *value = NULL;
    SB_TRY(document_check_size(source, text));
    SB_TRY(status_at(json_parse(&scratch, text, &value), "%s", source));
    *root = (tree_node){.place = source};
    return read_node(memory, value, 0, root);
}

static json_t *text_to_json(const tree_node *node)
{
    json_t *read = node->is_quoted ? NULL : json_loads(node->text, JSON_DECODE_ANY, NULL);
    return read ? read : json_string(node->text);
}

json_t *document_to_json(const tree_node *node)
{
    if (node->kind == NODE_EMPTY || node->kind == NODE_TEXT) {
        return node->kind == NODE_EMPTY ? json_null() : text_to_json(node);
    }
    json_t *made = node->kind == NODE_MAP ? json_object() : json_array();
    for (int64_t i = 0; i < node->child_count; i++) {
        const tree_node *child = &node->children[i];
        made = node->kind == NODE_MAP ? json_put(made, child->key, document_to_json(child))
                                      : json_push(made, document_to_json(child));
    }
    return made;
}
