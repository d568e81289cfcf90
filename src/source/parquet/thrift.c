/* Takes the values of Thrift's compact encoding that Parquet uses, within bounds. */
#include "source/parquet/thrift.h"

enum { MAX_DEPTH = 32, LONG_LIST = 15 };

static span take_bytes(thrift *in, uint64_t count)
{
    in->is_damaged |= count > (uint64_t)(in->end - in->at);
    span taken = {in->at, in->is_damaged ? 0 : (int64_t)count};
    in->at += taken.length;
    return taken;
}

static uint8_t take_byte(thrift *in)
{
    span taken = take_bytes(in, 1);
    return taken.length > 0 ? (uint8_t)taken.data[0] : 0;
}

/* Seven bits in each byte, the lowest first. */
static uint64_t take_varint(thrift *in)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64; shift += 7) {
        uint8_t byte = take_byte(in);
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80) {
            return number;
        }
    }
    in->is_damaged = true;
    return 0;
}

/* The lowest bit is the sign. */
int64_t thrift_take_integer(thrift *in)
{
    uint64_t folded = take_varint(in);
    return folded % 2 ? -1 - (int64_t)(folded / 2) : (int64_t)(folded / 2);
}

span thrift_take_binary(thrift *in)
{
    return take_bytes(in, take_varint(in));
}

thrift_list thrift_take_list(thrift *in)
{
    uint8_t header = take_byte(in);
    return (thrift_list){header / 16 == LONG_LIST ? (uint32_t)take_varint(in) : header / 16,
                         header % 16};
}

/* A header holds the step from the last id, or 0 if the id follows. */
bool thrift_next_field(thrift *in, thrift_field *f)
{
    f->header = in->at;
    uint8_t header = take_byte(in);
    f->type = header % 16;
    if (f->type != THRIFT_STOP) {
        f->id = header / 16 > 0 ? f->id + header / 16 : (int16_t)thrift_take_integer(in);
    }
    return f->type != THRIFT_STOP;
}

static void skip_value(thrift *in, thrift_type type)
{
    in->is_damaged |= ++in->depth > MAX_DEPTH;
    if (type == THRIFT_STRUCT) {
        for (thrift_field f = {0}; thrift_next_field(in, &f);) {
            thrift_skip_field(in, f);
        }
    } else if (type == THRIFT_LIST) {
        for (thrift_list list = thrift_take_list(in); list.count > 0 && !in->is_damaged;
             list.count--) {
            skip_value(in, list.type);
        }
    } else if (type == THRIFT_BINARY) {
        thrift_take_binary(in);
    } else if (type >= THRIFT_I16 && type <= THRIFT_I64) {
        take_varint(in);
    } else {
        in->is_damaged |= type == THRIFT_STOP || type > THRIFT_DOUBLE;
        take_bytes(in, type == THRIFT_DOUBLE ? sizeof(double) : 1);
    }
    in->depth--;
}

/* A boolean field has its value in its header. */
void thrift_skip_field(thrift *in, thrift_field f)
{
    if (f.type != THRIFT_TRUE && f.type != THRIFT_FALSE) {
        skip_value(in, f.type);
    }
}

bool thrift_find_field(thrift *in, thrift_field *f, int64_t id, thrift_type type)
{
    while (thrift_next_field(in, f)) {
        if (f->id == id && f->type == type) {
            return true;
        }
        thrift_skip_field(in, *f);
    }
    return false;
}

void thrift_take_integers(thrift *in, int64_t *numbers, int64_t count)
{
    for (thrift_field f = {0}; thrift_next_field(in, &f);) {
        if (f.id >= 0 && f.id < count && (f.type == THRIFT_I32 || f.type == THRIFT_I64)) {
            numbers[f.id] = thrift_take_integer(in);
        } else {
            thrift_skip_field(in, f);
        }
    }
}
