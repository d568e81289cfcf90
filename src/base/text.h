/* Spans of bytes, and the numbers and names in them. Nothing here depends on the locale. */
#ifndef SB_BASE_TEXT_H
#define SB_BASE_TEXT_H

#include <string.h>

#include "base/arena.h"

typedef struct span {
    const char *data;
    int64_t length;
} span;

/* Quotes the start of a span in a message: REFUSE(QUOTED " is odd", QUOTE(cell)). */
#define QUOTED "\"%.*s\""
#define QUOTE(text) (int)((text).length < 60 ? (text).length : 60), (text).data

static inline bool is_digit(char byte)
{
    return byte >= '0' && byte <= '9';
}

/* False for NUL. */
static inline bool is_one_of(char byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

/* Whether the byte is a later one of a UTF-8 character. */
static inline bool continues_character(char byte)
{
    return ((unsigned char)byte & 0xc0) == 0x80;
}

/* Makes a string of it, which ends at any NUL in it. */
static inline sb_status span_copy(arena *memory, span text, const char **copy)
{
    return arena_print(memory, copy, "%.*s", (int)text.length, text.data);
}

span span_of(const char *text);
bool span_equals(span a, span b);
bool span_equals_folded(span a, span b); /* ignores the case of ASCII letters */

/* Drops spaces and tabs at both ends. */
static inline span span_trim(span text)
{
    while (text.length > 0 && (text.data[0] == ' ' || text.data[0] == '\t')) {
        text.data++;
        text.length--;
    }
    while (text.length > 0 &&
           (text.data[text.length - 1] == ' ' || text.data[text.length - 1] == '\t')) {
        text.length--;
    }
    return text;
}

/* Writes the text to `to` with its ASCII letters in lower case, and returns that copy. */
span span_fold(span text, char *to);

/* Reads a finite decimal number, with `mark` ('.' or ',') before its fraction. */
bool span_to_double(span text, char mark, double *value);

/* Reads a whole number exactly. It may end in a fraction of zeros, as in 260.0. */
bool span_to_int64(span text, int64_t *value);

/* Finds `text`, in either case, among `names`, which end in NULL. The error lists them. */
sb_status span_to_choice(span text, const char *const *names, int *choice);

/* The number of edits between two short words, ignoring case. */
int64_t edit_distance(span a, span b);

typedef struct short_text {
    char text[48];
} short_text;

/* The shortest text that reads back as the same finite number. It has a point, as in 1.0e-08, by
 * which every YAML reader knows it for a real. */
short_text text_of_real(double value);

/* "s", unless the count is 1. */
static inline const char *plural(int64_t count)
{
    return count == 1 ? "" : "s";
}

/* As in "12.5 ms". */
short_text text_of_ns(double nanoseconds);

/* As in "1.5 GiB". */
short_text text_of_bytes(double bytes);

#endif
