/* Parses the format strings of Arrow's C data interface. */
#include "source/arrow/types.h"

#include <stdlib.h>

#include "base/numbers.h"

enum { MAX_DEPTH = 64, UUID_BYTES = 16 };

/* A format that ends in a colon has parameters after it. */
static const arrow_type FORMATS[] = {
    {ARROW_NULL, .format = "n"},
    {ARROW_BOOL, .format = "b"},
    {ARROW_INTEGER, .width = 1, .format = "c"},
    {ARROW_INTEGER, .width = 2, .format = "s"},
    {ARROW_INTEGER, .width = 4, .format = "i"},
    {ARROW_INTEGER, .width = 8, .format = "l"},
    {ARROW_INTEGER, .width = 1, .is_unsigned = true, .format = "C"},
    {ARROW_INTEGER, .width = 2, .is_unsigned = true, .format = "S"},
    {ARROW_INTEGER, .width = 4, .is_unsigned = true, .format = "I"},
    {ARROW_INTEGER, .width = 8, .is_unsigned = true, .format = "L"},
    {ARROW_REAL, .width = 2, .format = "e"},
    {ARROW_REAL, .width = 4, .format = "f"},
    {ARROW_REAL, .width = 8, .format = "g"},
    {ARROW_DECIMAL, .format = "d:"},
    /* Polars's own formats for integers of 128 bits. */
    {ARROW_DECIMAL, .width = 16, .precision = 39, .format = "_pli128"},
    {ARROW_DECIMAL, .width = 16, .precision = 39, .is_unsigned = true, .format = "_plu128"},
    {ARROW_STRING, ARROW_OFFSETS, .width = 4, .format = "u"},
    {ARROW_STRING, ARROW_OFFSETS, .width = 8, .format = "U"},
    {ARROW_STRING, ARROW_VIEWS, .format = "vu"},
    {ARROW_BINARY, ARROW_OFFSETS, .width = 4, .format = "z"},
    {ARROW_BINARY, ARROW_OFFSETS, .width = 8, .format = "Z"},
    {ARROW_BINARY, ARROW_VIEWS, .format = "vz"},
    {ARROW_BINARY, .format = "w:"},
    {ARROW_DATE, .width = 4, .ticks = 1, .format = "tdD"},
    {ARROW_DATE, .width = 8, .ticks = 86400000, .format = "tdm"},
    {ARROW_TIME, .width = 4, .ticks = 1, .format = "tts"},
    {ARROW_TIME, .width = 4, .ticks = 1000, .format = "ttm"},
    {ARROW_TIME, .width = 8, .ticks = 1000000, .format = "ttu"},
    {ARROW_TIME, .width = 8, .ticks = 1000000000, .format = "ttn"},
    {ARROW_TIMESTAMP, .width = 8, .ticks = 1, .format = "tss:"},
    {ARROW_TIMESTAMP, .width = 8, .ticks = 1000, .format = "tsm:"},
    {ARROW_TIMESTAMP, .width = 8, .ticks = 1000000, .format = "tsu:"},
    {ARROW_TIMESTAMP, .width = 8, .ticks = 1000000000, .format = "tsn:"},
    /* A duration is a bare count, so one in another unit would be misread. */
    {ARROW_INTEGER, .width = 8, .format = "tDu"},
    {ARROW_LIST, ARROW_OFFSETS, .width = 4, .format = "+l"},
    {ARROW_LIST, ARROW_OFFSETS, .width = 8, .format = "+L"},
    {ARROW_LIST, ARROW_VIEWS, .width = 4, .format = "+vl"},
    {ARROW_LIST, ARROW_VIEWS, .width = 8, .format = "+vL"},
    {ARROW_LIST, .format = "+w:"},
    {ARROW_MAP, ARROW_OFFSETS, .width = 4, .format = "+m"},
    {ARROW_STRUCT, .format = "+s"},
};

/* Removes a whole number and the comma after it. */
static bool take_parameter(span *parameters, int64_t *number)
{
    span digits = {parameters->data, (int64_t)strcspn(parameters->data, ",")};
    int64_t taken = min64(digits.length + 1, parameters->length);
    *parameters = (span){parameters->data + taken, parameters->length - taken};
    return span_to_int64(digits, number) && *number > INT32_MIN && *number <= INT32_MAX;
}

static bool read_decimal(span parameters, arrow_type *type)
{
    int64_t precision = 0;
    int64_t scale = 0;
    int64_t bits = 128;
    bool is_ok = take_parameter(&parameters, &precision) && take_parameter(&parameters, &scale) &&
                 (parameters.length == 0 || take_parameter(&parameters, &bits));
    type->precision = (int)precision;
    type->scale = (int)scale;
    type->width = bits / 8;
    return is_ok && abs(type->scale) <= MAX_DECIMAL_DIGITS &&
           (bits == 32 || bits == 64 || bits == 128 || bits == 256);
}

static bool read_parameters(span parameters, arrow_type *type)
{
    if (type->kind == ARROW_TIMESTAMP) {
        type->is_zoned = parameters.length > 0;
        return true;
    }
    return type->kind == ARROW_DECIMAL
               ? read_decimal(parameters, type)
               : take_parameter(&parameters, &type->width) && type->width >= 0;
}

static arrow_type type_of_format(const char *format)
{
    const char *colon = strchr(format, ':');
    span code = colon ? (span){format, colon + 1 - format} : span_of(format);
    for (int i = 0; i < COUNT_OF(FORMATS); i++) {
        arrow_type type = FORMATS[i];
        if (span_equals(code, span_of(type.format)) &&
            (!colon || read_parameters(span_of(colon + 1), &type))) {
            return type;
        }
    }
    return (arrow_type){.kind = ARROW_UNKNOWN};
}

static int32_t take_int32(const char **metadata)
{
    int32_t number = 0;
    memcpy(&number, *metadata, sizeof number);
    *metadata += sizeof number;
    return number;
}

static span take_counted_text(const char **metadata)
{
    int32_t length = take_int32(metadata);
    *metadata += length;
    return (span){*metadata - length, length};
}

/* The name of an extension type, or nothing. */
static span extension_of(const char *metadata)
{
    for (int32_t pairs = metadata ? take_int32(&metadata) : 0; pairs > 0; pairs--) {
        span key = take_counted_text(&metadata);
        span value = take_counted_text(&metadata);
        if (span_equals(key, span_of("ARROW:extension:name"))) {
            return value;
        }
    }
    return span_of("");
}

/* Other extension types than these two are read as the types that store them. */
static arrow_kind kind_of(const arrow_schema *schema, const arrow_type *type)
{
    span extension = extension_of(schema->metadata);
    if (type->kind == ARROW_NULL && span_equals(extension, span_of("arrow.opaque"))) {
        return ARROW_UNKNOWN;
    }
    if (schema->dictionary) {
        return type->kind == ARROW_INTEGER ? ARROW_DICTIONARY : ARROW_UNKNOWN;
    }
    if (type->kind == ARROW_LIST || type->kind == ARROW_MAP) {
        bool is_sound = schema->n_children == 1 &&
                        (type->kind == ARROW_LIST || schema->children[0]->n_children == 2);
        return is_sound ? type->kind : ARROW_UNKNOWN;
    }
    return type->kind == ARROW_BINARY && type->width == UUID_BYTES &&
                   span_equals(extension, span_of("arrow.uuid"))
               ? ARROW_UUID
               : type->kind;
}

static sb_status parse_type(arena *memory, const arrow_schema *schema, int depth, arrow_type *type)
{
    *type = type_of_format(schema->format);
    type->kind = depth < MAX_DEPTH ? kind_of(schema, type) : ARROW_UNKNOWN;
    SB_TRY(arena_print(memory, &type->name, "%s", schema->name ? schema->name : ""));
    SB_TRY(arena_print(memory, &type->format, "%s", schema->format));
    if (type->kind == ARROW_UNKNOWN) {
        return SB_OK;
    }
    type->child_count = schema->dictionary ? 1 : schema->n_children;
    SB_TRY(RESERVE(memory, type->children, type->child_count));
    for (int64_t i = 0; i < type->child_count; i++) {
        SB_TRY(parse_type(memory, schema->dictionary ? schema->dictionary : schema->children[i],
                          depth + 1, &type->children[i]));
    }
    return SB_OK;
}

sb_status arrow_type_parse(arena *memory, const arrow_schema *schema, arrow_type *type)
{
    return parse_type(memory, schema, 0, type);
}

const arrow_type *arrow_type_find_unknown(const arrow_type *type)
{
    const arrow_type *unknown = type->kind == ARROW_UNKNOWN ? type : NULL;
    for (int64_t i = 0; !unknown && i < type->child_count; i++) {
        unknown = arrow_type_find_unknown(&type->children[i]);
    }
    return unknown;
}
