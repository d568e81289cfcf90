/* The id that a value has in a table. Models depend on these rules, so they never change. */
#ifndef SB_DATA_IDS_H
#define SB_DATA_IDS_H

#include "data/record.h"
#include "source/values.h"

/* A whole number without its fraction of zeros: 7 for 7.0, 7,00 or 7., but not for 7,000, which is
 * likely thousands. Any other value stays as it is. */
span id_without_zero_fraction(span value);

/* The same for a value that is not empty. Its last byte rules out most values. */
static inline span id_plain_spelling(span value)
{
    char last = value.data[value.length - 1];
    return last == '0' || last == '.' ? id_without_zero_fraction(value) : value;
}

/* A whole number of 64 bits, signed or not, is its own key. It has no + and no leading zero, and
 * may end in .0. The key of any other value is its hash. */
uint64_t key_of_value(span value);

/* The value is not empty, and is spelt as the job's zero_fraction asks. For a vocabulary the id is
 * a code, which has yet to be looked up. */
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
