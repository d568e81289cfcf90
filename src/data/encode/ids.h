/* Turns a cell's value into a table's id. Stored models depend on these rules, so they must never
 * change. */
#ifndef SB_DATA_ENCODE_IDS_H
#define SB_DATA_ENCODE_IDS_H

#include <float.h>

#include "data/encode/record.h"
#include "source/values.h"

/* Room for a number that was written with an exponent: a sign, and the digits that a double is sure
 * to hold exactly. */
typedef struct id_digits {
    char text[1 + DBL_DIG];
} id_digits;

/* A whole number that is written as a real, in plain digits: 7 for 7.0, 7,00 or 7., and 700000 for
 * 7.0E5 or 7e+05. Any other value stays as it is, such as 7,000, which is likely thousands, and
 * 7e5, which is likely hexadecimal. The result lies in the value or in `room`. */
span id_real_as_whole(span value, id_digits *room);

/* The same for a value that is not empty, but faster: its last bytes rule out most values. */
static inline span id_plain_spelling(span value, id_digits *room)
{
    const char *end = value.data + value.length;
    bool may_have_exponent =
        value.length >= 5 && (end[-2] == 'E' || end[-3] == 'E' || end[-3] == '+');
    return end[-1] == '0' || end[-1] == '.' || may_have_exponent ? id_real_as_whole(value, room)
                                                                 : value;
}

/* A whole number of 64 bits, signed or not, is its own key. It has no + and no leading zero, and
 * may end in .0. The key of any other value is its hash. */
uint64_t key_of_value(span value);

/* The value is not empty, and is spelt as the job's zero_fraction asks. For a vocabulary the id is
 * a code, which vocabulary_translate later turns into a row. */
static inline sb_status id_of_value(const table_config *table, span value, int64_t *id)
{
    switch (table->ids) {
    case IDS_DIRECT:
        return value_to_direct_id(value, table->table.rows, id);
    case IDS_HASH:
        *id = (int64_t)(hash_span(value) % (uint64_t)table->table.rows);
        return SB_OK;
    case IDS_KEYED:
        *id = (int64_t)key_of_value(value);
        return SB_OK;
    default:
        *id = (int64_t)code_of(value);
        return SB_OK;
    }
}

#endif
