/* One line of JSON Lines: tells such text from other text, and walks through a line's values. */
#ifndef SB_SOURCE_JSON_LINE_H
#define SB_SOURCE_JSON_LINE_H

#include "base/arena.h"
#include "base/text.h"

/* A longer name, with its parents', is no column. */
enum { MAX_JSON_NAME_BYTES = 1024 };

/* Whether a file is JSON Lines, by its `start`, which a NUL follows and may be `is_whole`. */
sb_status json_line_detect(span start, bool is_whole, bool *is_json);

/* For such a start that is not JSON Lines: what to do if it looks like other JSON, or NULL. */
const char *json_line_explain(span start);

bool json_line_is_blank(span line);

typedef enum json_field_kind {
    FIELD_NULL, /* or an empty object */
    FIELD_VALUE,
    FIELD_PARENT /* an object, whose fields come next */
} json_field_kind;

/* A value, or an item of an array. The fields of objects in an array are items too, each in the
 * place of its object. An empty array is a null with no items. */
typedef struct json_field {
    span name; /* as in parent.field */
    json_field_kind kind;
    span text; /* as a CSV file would have it; an array within an array is its JSON */
    bool is_item;
    int64_t item; /* this and the next are 0 unless it `is_item` */
    int64_t item_count;
} json_field;

/* The field lasts only for the call. */
typedef sb_status json_visitor(void *user, const json_field *met);

/* Visits the fields in their order. Fails with SB_ERROR_INPUT unless the line is one object.
 * `*room` starts as NULL, and is grown in `memory`. */
sb_status json_line_walk(arena *memory, char **room, span line, json_visitor *visit, void *user);

#endif
