/* Builds the tree from libyaml's events, which lets size and nesting be refused as they appear. */
#include "job/document.h"

#include <yaml.h>

#include "core/dictionary.h"
#include "core/file.h"
#include "core/json.h"
#include "core/numbers.h"

enum { MAX_FILE_BYTES = 4 << 20, MAX_VALUES = 1 << 19, MAX_DEPTH = 16 };

typedef struct reader {
    arena *memory;
    const char *source;
    bool numbers_lines;
    yaml_parser_t parser;
    yaml_event_t event;
    const char *place; /* of the event */
    int64_t event_count;
    dictionary anchor_names;
    tree_node *anchors;
} reader;

static sb_status set_place(reader *r, yaml_mark_t mark)
{
    return arena_print(r->memory, &r->place, r->numbers_lines ? "%s:%zu" : "%s", r->source,
                       mark.line + 1);
}

static sb_status refuse_syntax(reader *r)
{
    const yaml_parser_t *parser = &r->parser;
    if (parser->error == YAML_READER_ERROR) {
        return REFUSE("%s: byte %zu: %s; save the file as UTF-8 text", r->source,
                      parser->problem_offset + 1, parser->problem);
    }
    SB_TRY(set_place(r, parser->problem_mark));
    const char *problem = parser->problem ? parser->problem : "out of memory";
    if (!parser->context) {
        return REFUSE("%s: not valid YAML: %s", r->place, problem);
    }
    return REFUSE("%s: not valid YAML: %s %s from line %zu; check brackets and quotes, and indent "
                  "with spaces",
                  r->place, problem, parser->context, parser->context_mark.line + 1);
}

static sb_status next_event(reader *r)
{
    yaml_event_delete(&r->event);
    if (!yaml_parser_parse(&r->parser, &r->event)) {
        return refuse_syntax(r);
    }
    if (++r->event_count > MAX_VALUES) {
        return REFUSE("%s: has more than %d keys and values", r->source, MAX_VALUES);
    }
    return set_place(r, r->event.start_mark);
}

static sb_status append_child(arena *memory, tree_node *parent, tree_node child)
{
    SB_TRY(RESERVE(memory, parent->children, parent->child_count + 1));
    parent->children[parent->child_count++] = child;
    parent->height = max64(parent->height, child.height + 1);
    return SB_OK;
}

static bool means_nothing(span text)
{
    return text.length == 0 || span_equals(text, span_of("~")) ||
           span_equals_folded(text, span_of("null"));
}

static sb_status read_scalar(reader *r, tree_node *value)
{
    span text = {(const char *)r->event.data.scalar.value, (int64_t)r->event.data.scalar.length};
    if ((int64_t)strlen(text.data) != text.length) {
        return REFUSE("%s: a value holds a NUL character; remove it", r->place);
    }
    bool is_plain = r->event.data.scalar.style == YAML_PLAIN_SCALAR_STYLE;
    value->kind = is_plain && means_nothing(text) ? NODE_EMPTY : NODE_TEXT;
    return arena_print(r->memory, &value->text, "%s", text.data);
}

static sb_status read_alias(reader *r, tree_node *value)
{
    const char *name = (const char *)r->event.data.alias.anchor;
    int64_t number = dictionary_find(&r->anchor_names, span_of(name));
    if (number < 0 || !r->anchors[number].place) {
        return REFUSE("%s: *%s refers to no earlier anchor; put a pattern in quotes", r->place,
                      name);
    }
    *value = r->anchors[number];
    return SB_OK;
}

static sb_status read_node(reader *r, int depth, tree_node *value);

static sb_status read_children(reader *r, int depth, tree_node *parent)
{
    SB_TRY(next_event(r));
    while (r->event.type != YAML_SEQUENCE_END_EVENT && r->event.type != YAML_MAPPING_END_EVENT) {
        tree_node child;
        SB_TRY(read_node(r, depth + 1, &child));
        if (parent->kind == NODE_MAP) {
            tree_node key = child;
            if (!key.text) {
                return REFUSE("%s: a key must be a word", key.place);
            }
            SB_TRY(next_event(r));
            SB_TRY(read_node(r, depth + 1, &child));
            child.key = key.text;
            child.place = key.place;
        }
        SB_TRY(append_child(r->memory, parent, child));
        SB_TRY(next_event(r));
    }
    return SB_OK;
}

/* Numbers the anchor of the node that starts at the event, or gives -1. */
static sb_status declare_anchor(reader *r, int64_t *number)
{
    const yaml_event_t *event = &r->event;
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT ? event->data.scalar.anchor
                              : event->type == YAML_SEQUENCE_START_EVENT
                                  ? event->data.sequence_start.anchor
                                  : event->data.mapping_start.anchor;
    *number = -1;
    if (!name) {
        return SB_OK;
    }
    SB_TRY(dictionary_add(r->memory, &r->anchor_names, span_of((const char *)name), number));
    return RESERVE(r->memory, r->anchors, *number + 1);
}

static sb_status read_node(reader *r, int depth, tree_node *value)
{
    *value = (tree_node){.place = r->place};
    int64_t anchor = -1;
    if (r->event.type == YAML_ALIAS_EVENT) {
        SB_TRY(read_alias(r, value));
    } else if (depth <= MAX_DEPTH) {
        SB_TRY(declare_anchor(r, &anchor));
        value->kind = r->event.type == YAML_SEQUENCE_START_EVENT ? NODE_LIST : NODE_MAP;
        SB_TRY(r->event.type == YAML_SCALAR_EVENT ? read_scalar(r, value)
                                                  : read_children(r, depth, value));
    }
    if (depth + value->height > MAX_DEPTH) {
        return REFUSE("%s: is nested more than %d levels deep", r->place, MAX_DEPTH);
    }
    if (anchor >= 0) {
        r->anchors[anchor] = *value;
    }
    return SB_OK;
}

static sb_status read_stream(reader *r, tree_node *root)
{
    *root = (tree_node){.place = r->source};
    while (r->event.type != YAML_STREAM_END_EVENT) {
        SB_TRY(next_event(r));
        if (r->event.type == YAML_DOCUMENT_START_EVENT) {
            tree_node document;
            SB_TRY(next_event(r));
            SB_TRY(read_node(r, 0, &document));
            if (document.kind != NODE_EMPTY && root->kind != NODE_EMPTY) {
                return REFUSE("%s: a second YAML document starts; remove the \"---\" before it",
                              document.place);
            }
            *root = document.kind == NODE_EMPTY ? *root : document;
        }
    }
    return SB_OK;
}

static sb_status parse(reader *r, span text, tree_node *root)
{
    if (!yaml_parser_initialize(&r->parser)) {
        return status_new(SB_ERROR_MEMORY, "cannot allocate a YAML parser");
    }
    yaml_parser_set_input_string(&r->parser, (const unsigned char *)text.data, (size_t)text.length);
    sb_status status = read_stream(r, root);
    yaml_event_delete(&r->event);
    yaml_parser_delete(&r->parser);
    return status;
}

sb_status document_parse(arena *memory, const char *source, span text, tree_node *root)
{
    reader r = {.memory = memory, .source = source, .numbers_lines = true};
    if (text.length > MAX_FILE_BYTES) {
        return REFUSE("%s: is larger than the %s that a job may have", source,
                      text_of_bytes(MAX_FILE_BYTES).text);
    }
    return parse(&r, text, root);
}

sb_status document_load(arena *memory, const char *path, tree_node *root)
{
    SCOPED_ARENA(scratch);
    span text = {0};
    SB_TRY(file_load(&scratch, path, "a job file", MAX_FILE_BYTES, &text));
    return document_parse(memory, path, text, root);
}

/* Only brackets and quotes make a setting's value YAML, so that "|" or "*.csv" stays text. */
static sb_status read_setting_value(arena *memory, const char *place, const char *text,
                                    tree_node *value)
{
    if (text[0] && strchr("[{\"'", text[0])) {
        reader r = {.memory = memory, .source = place};
        return parse(&r, span_of(text), value);
    }
    *value =
        (tree_node){.kind = means_nothing(span_of(text)) ? NODE_EMPTY : NODE_TEXT, .place = place};
    return arena_print(memory, &value->text, "%s", text);
}

static tree_node *find_entry(const tree_node *map, span key)
{
    for (int64_t i = 0; map->kind == NODE_MAP && i < map->child_count; i++) {
        if (span_equals(span_of(map->children[i].key), key)) {
            return &map->children[i];
        }
    }
    return NULL;
}

static tree_node *find_item(const tree_node *list, span word)
{
    for (int64_t i = 0; i < list->child_count; i++) {
        const tree_node *name = find_entry(&list->children[i], span_of("name"));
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
        SB_TRY(append_child(memory, parent, shared.children[i]));
    }
    return SB_OK;
}

/* Moves `*at` to its child called `word`, which a map gains if it has none. */
static sb_status enter(arena *memory, const char *place, span word, tree_node **at)
{
    tree_node *parent = *at;
    SB_TRY(unshare_children(memory, parent));
    if (parent->kind == NODE_EMPTY) {
        parent->kind = NODE_MAP;
    }
    if (parent->kind == NODE_MAP && !find_entry(parent, word)) {
        tree_node entry = {.place = place};
        SB_TRY(arena_print(memory, &entry.key, "%.*s", (int)word.length, word.data));
        SB_TRY(append_child(memory, parent, entry));
    }
    tree_node *child =
        parent->kind == NODE_MAP ? find_entry(parent, word) : find_item(parent, word);
    if (!child) {
        return REFUSE("%s: the job has no " QUOTED " there", place, QUOTE(word));
    }
    *at = child;
    return SB_OK;
}

sb_status document_set(arena *memory, tree_node *root, const char *setting)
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
    int depth = 0;
    for (const char *word = setting; word < equals; word += strcspn(word, ".=") + 1) {
        if (++depth > MAX_DEPTH) {
            return REFUSE("%s: is nested more than %d levels deep", place, MAX_DEPTH);
        }
        SB_TRY(enter(memory, place, (span){word, (int64_t)strcspn(word, ".=")}, &at));
    }
    const char *key = at->key;
    SB_TRY(read_setting_value(memory, place, equals + 1, at));
    at->key = key;
    return SB_OK;
}
