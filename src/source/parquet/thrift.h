/* Reads Thrift's compact encoding, in which a Parquet footer is written. Bad input sets
 * `is_damaged`, after which every struct ends at once. */
#ifndef SB_SOURCE_PARQUET_THRIFT_H
#define SB_SOURCE_PARQUET_THRIFT_H

#include "base/text.h"

typedef enum thrift_type {
    THRIFT_STOP,
    THRIFT_TRUE,
    THRIFT_FALSE,
    THRIFT_BYTE,
    THRIFT_I16,
    THRIFT_I32,
    THRIFT_I64,
    THRIFT_DOUBLE,
    THRIFT_BINARY,
    THRIFT_LIST,
    THRIFT_STRUCT = 12
} thrift_type;

typedef struct thrift {
    char *at;
    char *end;
    int depth;
    bool is_damaged;
} thrift;

typedef struct thrift_field {
    int64_t id;
    thrift_type type;
    char *header;
} thrift_field;

typedef struct thrift_list {
    int64_t count;
    thrift_type type;
} thrift_list;

/* Moves to a struct's next field, whose value must then be taken or skipped. `f` starts zeroed. */
bool thrift_next_field(thrift *in, thrift_field *f);
void thrift_skip_field(thrift *in, thrift_field f);

/* Skips a struct's fields up to the one of this id and type. False if the struct has ended. */
bool thrift_find_field(thrift *in, thrift_field *f, int64_t id, thrift_type type);

/* Takes a struct, and puts each integer field whose id is below `count` at that place.
 */
void thrift_take_integers(thrift *in, int64_t *numbers, int64_t count);

int64_t thrift_take_integer(thrift *in);
span thrift_take_binary(thrift *in);

/* Takes the header, which the elements follow. */
thrift_list thrift_take_list(thrift *in);

/* A byte that was read, for changing it. */
static inline char *thrift_place(const thrift *in, const char *byte)
{
    return in->at + (byte - in->at);
}

/* Readers pass over a field of another type than they expect, and an i64 is written as an i32 is.
 */
static inline void thrift_hide_i32(thrift_field f)
{
    *f.header = (char)((*f.header & 0xf0) | THRIFT_I64);
}

#endif
