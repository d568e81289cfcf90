/* Parses lines with Jansson. That keeps a number only as a double or 63 bits, and knows no NaN, so
 * numbers are first put in quotes. A cell then has the very digits of the file, as in CSV. */
#include "source/json_line.h"

#include <errno.h>

#include "base/numbers.h"
#include "format/json.h"

#define BLANKS " \t\r\n"
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

enum { LINES_LOOKED_AT = 10 };

/* What Python's json module writes for reals that are not finite. NaN is pandas' missing number. */
static const char *const WORDS[][2] = {
    {"NaN", "null"}, {"Infinity", "\"inf\""}, {"-Infinity", "\"-inf\""}};

static bool is_word_byte(char byte)
{
    return is_digit(byte) || (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
           byte == '-' || byte == '+' || byte == '.';
}

static char *copy_word(span word, char *to)
{
    double number = 0;
    if (span_to_double(word, '.', &number)) {
        *to++ = '"';
        to = mempcpy(to, word.data, (size_t)word.length);
        *to++ = '"';
        return to;
    }
    for (int i = 0; i < COUNT_OF(WORDS); i++) {
        word = span_equals(word, span_of(WORDS[i][0])) ? span_of(WORDS[i][1]) : word;
    }
    return mempcpy(to, word.data, (size_t)word.length);
}

static const char *end_of_string(const char *quote, const char *end)
{
    const char *at = quote + 1;
    while (at < end && *at != '"') {
        at += *at == '\\' && at + 1 < end ? 2 : 1;
    }
    return at + (at < end);
}

/* `room` has 2 * length + 1 bytes, since another byte stands between two words. */
static span quote_numbers(span line, char *room)
{
    const char *end = line.data + line.length;
    char *to = room;
    for (const char *at = line.data; at < end;) {
        const char *start = at;
        while (at < end && is_word_byte(*at)) {
            at++;
        }
        if (at > start) {
            to = copy_word((span){start, at - start}, to);
        } else {
            at = *at == '"' ? end_of_string(at, end) : at + 1;
            to = mempcpy(to, start, (size_t)(at - start));
        }
    }
    return (span){room, to - room};
}

/* Each of several files that were joined may have begun with a mark. */
static span without_mark(span line)
{
    int64_t length = (int64_t)strlen(BYTE_ORDER_MARK);
    bool has_mark =
        line.length >= length && memcmp(line.data, BYTE_ORDER_MARK, (size_t)length) == 0;
    return has_mark ? (span){line.data + length, line.length - length} : line;
}

/* The caller owns the reference. Jansson reports most failures to allocate as faults of the text,
 * so errno tells them apart. */
static sb_status parse_object(arena *memory, char **room, span line, json_t **object)
{
    json_error_t error;
    SB_TRY(RESERVE(memory, *room, 2 * line.length + 1));
    span text = quote_numbers(without_mark(line), *room);
    errno = 0;
    *object = json_loadb(text.data, (size_t)text.length,
                         JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL | JSON_DECODE_ANY, &error);
    if (json_is_object(*object)) {
        return SB_OK;
    }
    if (!*object && errno == ENOMEM) {
        return status_new(SB_ERROR_MEMORY, "cannot allocate a line of JSON");
    }
    const char *why = *object ? "it is another value" : error.text;
    json_decref(*object);
    *object = NULL;
    return REFUSE("the line is not one JSON object: %s; mend it, or let data.max_bad_rows leave it "
                  "out",
                  why);
}

bool json_line_is_blank(span line)
{
    return (int64_t)strspn(line.data, BLANKS) >= line.length;
}

/* Whether it starts with the bracket, and then with one of `next`. */
static bool opens_with(const char *text, char bracket, const char *next)
{
    text += strspn(text, BLANKS);
    return *text == bracket && strspn(text + 1 + strspn(text + 1, BLANKS), next) > 0;
}

static bool is_array(span start)
{
    return opens_with(start.data, '[', "{");
}

static sb_status is_object(span line, bool *is_one)
{
    SCOPED_ARENA(scratch);
    char *room = NULL;
    json_t *object = NULL;
    sb_status status = parse_object(&scratch, &room, line, &object);
    json_decref(object);
    *is_one = !status;
    return status_ignore_damage(status);
}

/* A CSV file's first cell may hold an object, and so may a title above its header. So some line
 * must be an object and nothing else, and half of the lines must start like one. */
sb_status json_line_detect(span start, bool is_whole, bool *is_json)
{
    const char *at = start.data;
    int lines = 0;
    int braces = 0;
    bool has_object = false;
    for (; lines < LINES_LOOKED_AT && *(at += strspn(at, BLANKS)); lines++) {
        span line = {at, (int64_t)strcspn(at, "\r\n")};
        at += line.length;
        braces += *line.data == '{';
        if (!is_whole && lines == 0 && at == start.data + start.length) {
            has_object = opens_with(line.data, '{', "\"");
        } else if (!has_object && *line.data == '{') {
            SB_TRY(is_object(line, &has_object));
        }
    }
    *is_json = has_object && 2 * braces >= lines && !is_array(start);
    return SB_OK;
}

const char *json_line_explain(span start)
{
    if (is_array(start)) {
        return "is one JSON array, and JSON is read as one object on each line; convert it with "
               "jq -c '.[]', or write it with pandas' to_json(orient=\"records\", lines=True)";
    }
    if (opens_with(start.data, '{', "\"'")) {
        return "starts like JSON, but its first lines are not one valid JSON object each, in UTF-8 "
               "and with double quotes; write it with json.dumps, or if its objects run over "
               "several lines, convert it with jq -c .";
    }
    return NULL;
}

typedef struct walk {
    json_visitor *visit;
    void *user;
    char name[MAX_JSON_NAME_BYTES];
} walk;

static sb_status walk_value(walk *w, json_t *value, json_field field);

/* `parent.name` is the start of each field's. */
static sb_status walk_object(walk *w, json_t *object, json_field parent)
{
    const char *key = NULL;
    json_t *value = NULL;
    json_object_foreach (object, key, value) {
        span own = span_trim(span_of(key));
        json_field field = parent;
        field.name.length += own.length;
        if (field.name.length < MAX_JSON_NAME_BYTES) {
            memcpy(w->name + parent.name.length, own.data, (size_t)own.length);
            SB_TRY(walk_value(w, value, field));
        }
    }
    return SB_OK;
}

static sb_status walk_array(walk *w, json_t *array, json_field field)
{
    field.is_item = true;
    field.item_count = (int64_t)json_array_size(array);
    for (; field.item < field.item_count; field.item++) {
        SB_TRY(walk_value(w, json_array_get(array, (size_t)field.item), field));
    }
    return field.item_count == 0 ? w->visit(w->user, &field) : SB_OK;
}

static sb_status visit_inner_array(const walk *w, const json_t *array, json_field field)
{
    SCOPED_ARENA(scratch);
    SB_TRY(json_print(&scratch, array, JSON_COMPACT, &field.text));
    field.text.length--;
    field.kind = FIELD_VALUE;
    return w->visit(w->user, &field);
}

/* `field` starts as a null. */
static sb_status walk_value(walk *w, json_t *value, json_field field)
{
    if (json_is_array(value)) {
        return field.is_item ? visit_inner_array(w, value, field) : walk_array(w, value, field);
    }
    if (json_object_size(value) > 0) {
        json_field parent = field;
        parent.kind = FIELD_PARENT;
        SB_TRY(w->visit(w->user, &parent));
        w->name[field.name.length++] = '.';
        return walk_object(w, value, field);
    }
    if (json_is_number(value)) {
        return REFUSE("column " QUOTED ": the number has too many digits; write it as a string",
                      QUOTE(field.name));
    }
    if (json_is_string(value)) {
        field.kind = FIELD_VALUE;
        field.text =
            span_trim((span){json_string_value(value), (int64_t)json_string_length(value)});
    } else if (json_is_boolean(value)) {
        field.kind = FIELD_VALUE;
        field.text = span_of(json_is_true(value) ? "true" : "false");
    }
    return w->visit(w->user, &field);
}

sb_status json_line_walk(arena *memory, char **room, span line, json_visitor *visit, void *user)
{
    json_t *object = NULL;
    walk w;
    w.visit = visit;
    w.user = user;
    SB_TRY(parse_object(memory, room, line, &object));
    sb_status status = walk_object(&w, object, (json_field){.name = {w.name, 0}, .text = {"", 0}});
    json_decref(object);
    return status;
}
