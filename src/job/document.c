/* Builds the tree from libyaml's events, so that a document that is too large or too deep is
 * refused before it is in memory. */
#include "job/document.h"

#include <yaml.h>

#include "base/dictionary.h"
#include "base/file.h"
#include "base/numbers.h"

enum { MAX_FILE_BYTES = 4 << 20, MAX_VALUES = 1 << 19 };

typedef struct reader {
    arena *memory;
    const char *source;
    bool has_lines; /* whether places get a line number */
    yaml_parser_t parser;
    yaml_event_t event;
    const char *place; /* of the event */
    int64_t event_count;
    dictionary anchor_names;
    tree_node *anchors;
} reader;

static sb_status set_place(reader *r, yaml_mark_t mark)
{
    return arena_print(r->memory, &r->place, r->has_lines ? "%s:%zu" : "%s", r->source,
                       mark.line + 1);
}

static sb_status refuse_syntax(reader *r)
{
    const yaml_parser_t *parser = &r->parser;
    if (parser->error == YAML_MEMORY_ERROR) {
        return status_new(SB_ERROR_MEMORY, "%s: cannot allocate its YAML document", r->source);
    }
    if (parser->error == YAML_READER_ERROR) {
        return REFUSE("%s: byte %zu: %s; save the file as UTF-8 text", r->source,
                      parser->problem_offset + 1, parser->problem);
    }
    SB_TRY(set_place(r, parser->problem_mark));
    const char *problem = parser->problem;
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

sb_status tree_append(arena *memory, tree_node *parent, tree_node child)
{
    SB_TRY(RESERVE(memory, parent->children, parent->child_count + 1));
    parent->children[parent->child_count++] = child;
    parent->height = max64(parent->height, child.height + 1);
    return SB_OK;
}

bool text_means_null(span text)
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
    value->is_quoted = r->event.data.scalar.style != YAML_PLAIN_SCALAR_STYLE;
    value->kind = !value->is_quoted && text_means_null(text) ? NODE_EMPTY : NODE_TEXT;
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
        SB_TRY(tree_append(r->memory, parent, child));
        SB_TRY(next_event(r));
    }
    return SB_OK;
}

/* Gives the number of the anchor on the node that starts at the current event, or -1. */
static sb_status declare_anchor(reader *r, int64_t *number)
{
    /* The events of scalars, lists and maps all start with their anchor. */
    const yaml_char_t *name = r->event.data.scalar.anchor;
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
    } else if (depth <= MAX_JOB_DEPTH) {
        SB_TRY(declare_anchor(r, &anchor));
        value->kind = r->event.type == YAML_SEQUENCE_START_EVENT ? NODE_LIST : NODE_MAP;
        SB_TRY(r->event.type == YAML_SCALAR_EVENT ? read_scalar(r, value)
                                                  : read_children(r, depth, value));
    }
    if (depth + value->height > MAX_JOB_DEPTH) {
        return REFUSE("%s: is nested more than %d levels deep", r->place, MAX_JOB_DEPTH);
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

sb_status document_check_size(const char *source, span text)
{
    return text.length <= MAX_FILE_BYTES ? SB_OK
                                         : REFUSE("%s: is larger than the %s that a job may have",
                                                  source, text_of_bytes(MAX_FILE_BYTES).text);
}

sb_status document_parse(arena *memory, const char *source, span text, tree_node *root)
{
    reader r = {.memory = memory, .source = source, .has_lines = true};
    SB_TRY(document_check_size(source, text));
    return parse(&r, text, root);
}

sb_status document_parse_value(arena *memory, const char *place, span text, tree_node *value)
{
    reader r = {.memory = memory, .source = place};
    return parse(&r, text, value);
}

sb_status document_load(arena *memory, const char *path, tree_node *root)
{
    SCOPED_ARENA(scratch);
    span text = {0};
    SB_TRY(file_load(&scratch, path, "a job file", MAX_FILE_BYTES, &text));
    return document_parse(memory, path, text, root);
}
