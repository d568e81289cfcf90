/* Finds one value in the buffers of an Arrow array. Buffers may have any alignment. */
#ifndef SB_SOURCE_ARROW_VALUE_H
#define SB_SOURCE_ARROW_VALUE_H

#include <math.h>

#include "base/numbers.h"
#include "source/arrow/types.h"

typedef struct arrow_value {
    const arrow_type *type;
    const arrow_array *array;
    int64_t slot; /* its place in the buffers, past the array's offset */
} arrow_value;

static inline bool arrow_bit(arrow_value v, int buffer)
{
    return ((const uint8_t *)v.array->buffers[buffer])[v.slot / 8] >> v.slot % 8 & 1;
}

/* A value of a fixed width, or an offset. */
static inline const char *arrow_place(arrow_value v, int buffer)
{
    return (const char *)v.array->buffers[buffer] + v.slot * v.type->width;
}

/* An unsigned integer of 64 bits keeps its bits. */
static inline int64_t arrow_integer_at(const char *place, const arrow_type *type)
{
    uint64_t bits = 0;
    if (type->width == 8) {
        memcpy(&bits, place, 8);
    } else if (type->width == 4) {
        memcpy(&bits, place, 4);
    } else {
        memcpy(&bits, place, (size_t)type->width);
    }
    uint64_t sign = type->is_unsigned ? 0 : UINT64_C(1) << (8 * type->width - 1);
    return (int64_t)((bits ^ sign) - sign);
}

static inline int64_t arrow_integer(arrow_value v)
{
    return arrow_integer_at(arrow_place(v, 1), v.type);
}

/* Half precision has a sign, 5 bits of exponent and 10 of fraction. */
static inline double arrow_half(int64_t bits)
{
    int exponent = (int)(bits >> 10 & 31);
    int fraction = (int)(bits & 1023);
    double size = exponent == 31  ? (fraction ? NAN : INFINITY)
                  : exponent == 0 ? ldexp(fraction, -24)
                                  : ldexp(1024 + fraction, exponent - 25);
    return bits < 0 ? -size : size;
}

static inline double arrow_real(arrow_value v)
{
    float single = 0;
    double wide = 0;
    if (v.type->width == 8) {
        memcpy(&wide, arrow_place(v, 1), sizeof wide);
        return wide;
    }
    if (v.type->width == 4) {
        memcpy(&single, arrow_place(v, 1), sizeof single);
        return single;
    }
    return arrow_half(arrow_integer(v));
}

static inline bool arrow_is_null(arrow_value v)
{
    return v.type->kind == ARROW_NULL ||
           (v.array->null_count != 0 && v.array->buffers[0] && !arrow_bit(v, 0));
}

/* NaN is pandas's missing number. */
static inline bool arrow_is_missing(arrow_value v)
{
    return arrow_is_null(v) || (v.type->kind == ARROW_REAL && isnan(arrow_real(v)));
}

/* A list's items in its child, or the bytes of a string that has offsets. */
static inline range arrow_extent(arrow_value v)
{
    if (v.type->layout == ARROW_FIXED) {
        return (range){v.slot * v.type->width, (v.slot + 1) * v.type->width};
    }
    int64_t begin = arrow_integer(v);
    return (range){begin, v.type->layout == ARROW_VIEWS
                              ? begin + arrow_integer_at(arrow_place(v, 2), v.type)
                              : arrow_integer_at(arrow_place(v, 1) + v.type->width, v.type)};
}

/* A view holds a short string in place of the three fields after its length. */
static inline span arrow_viewed_bytes(arrow_value v)
{
    struct {
        int32_t length, prefix, buffer, offset;
    } view;
    const char *place = (const char *)v.array->buffers[1] + v.slot * sizeof view;
    memcpy(&view, place, sizeof view);
    return (span){view.length <= (int32_t)(sizeof view - sizeof view.length)
                      ? place + sizeof view.length
                      : (const char *)v.array->buffers[2 + view.buffer] + view.offset,
                  view.length};
}

/* Of a string or a binary value. An array of empty ones may have no buffer. */
static inline span arrow_bytes(arrow_value v)
{
    if (v.type->layout == ARROW_VIEWS) {
        return arrow_viewed_bytes(v);
    }
    range bytes = arrow_extent(v);
    const char *buffer = v.array->buffers[v.type->layout == ARROW_FIXED ? 1 : 2];
    return (span){range_size(bytes) > 0 ? buffer + bytes.begin : "", range_size(bytes)};
}

static inline arrow_value arrow_element(const arrow_type *type, const arrow_array *array,
                                        int64_t index)
{
    return (arrow_value){type, array, array->offset + index};
}

static inline arrow_value arrow_field(arrow_value v, int64_t number)
{
    return arrow_element(&v.type->children[number], v.array->children[number], v.slot);
}

/* `index` lies in the list's arrow_extent. */
static inline arrow_value arrow_item(arrow_value list, int64_t index)
{
    return arrow_element(list.type->children, list.array->children[0], index);
}

/* Looks a value up in its dictionary, if it has one and is not null. */
static inline arrow_value arrow_decoded(arrow_value v)
{
    while (v.type->kind == ARROW_DICTIONARY && !arrow_is_null(v)) {
        v = arrow_element(v.type->children, v.array->dictionary, arrow_integer(v));
    }
    return v;
}

#endif
