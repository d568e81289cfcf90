/* An Arrow schema as a tree of types, with its formats parsed. */
#ifndef SB_SOURCE_ARROW_TYPES_H
#define SB_SOURCE_ARROW_TYPES_H

#include "base/arena.h"
#include "base/text.h"
#include "source/arrow/abi.h"

enum { MAX_DECIMAL_DIGITS = 76, MAX_DECIMAL_BYTES = 32 };

typedef enum arrow_kind {
    ARROW_UNKNOWN,
    ARROW_NULL,
    ARROW_BOOL,
    ARROW_INTEGER, /* also a duration, in its own unit */
    ARROW_REAL,
    ARROW_DECIMAL,
    ARROW_STRING,
    ARROW_BINARY,
    ARROW_UUID,
    ARROW_DATE,
    ARROW_TIME,
    ARROW_TIMESTAMP,
    ARROW_LIST,
    ARROW_MAP, /* a list of structs of a key and a value */
    ARROW_STRUCT,
    ARROW_DICTIONARY /* integers that index its one child */
} arrow_kind;

/* How a value's bytes, or a list's items, are found. */
typedef enum arrow_layout { ARROW_FIXED, ARROW_OFFSETS, ARROW_VIEWS } arrow_layout;

typedef struct arrow_type {
    arrow_kind kind;
    arrow_layout layout;
    int64_t width; /* the bytes of a value or an offset, or the items of a fixed-size list */
    int64_t ticks; /* in a date's day, or in a time's or a timestamp's second */
    bool is_unsigned;
    bool is_zoned;
    int precision;
    int scale;
    const char *name;
    const char *format;
    struct arrow_type *children;
    int64_t child_count;
} arrow_type;

/* For a caller's stream. */
static inline sb_status arrow_stream_require(const arrow_stream *stream)
{
    return stream && stream->release ? SB_OK
                                     : REFUSE("the Arrow stream is NULL, or has been released");
}

/* The tree does not point into the schema. A format that cannot be read is ARROW_UNKNOWN. */
sb_status arrow_type_parse(arena *memory, const arrow_schema *schema, arrow_type *type);

/* The first unknown type in the tree, or NULL. */
const arrow_type *arrow_type_find_unknown(const arrow_type *type);

/* The type that a dictionary's values have. Any other type is itself. */
static inline const arrow_type *arrow_type_decoded(const arrow_type *type)
{
    while (type->kind == ARROW_DICTIONARY) {
        type = type->children;
    }
    return type;
}

#endif
