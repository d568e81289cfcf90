/* A side table holds the records of one join, such as a file of users or items. Every rank reads
 * all of it, and keeps one record for each key. */
#ifndef SB_DATA_ENCODE_SIDE_TABLE_H
#define SB_DATA_ENCODE_SIDE_TABLE_H

#include "base/hash_index.h"
#include "data/encode/data_warnings.h"
#include "data/encode/spellings.h"

typedef struct side_table {
    hash_index keys;
    record_list records; /* an empty record for missing keys, then one for each key */
    int64_t *starts;     /* of each record, in words */
    spellings spellings;
} side_table;

/* Loads a side table for each layout but the first, whose slot stays empty. `*tables` starts as
 * NULL. */
sb_status side_tables_load(arena *memory, const record_schema *r, data_warnings *found,
                           side_table **tables);

/* Which record goes with a key: 0 if the table lacks it. */
static inline int64_t side_table_row(const side_table *t, uint64_t key)
{
    return hash_index_find(&t->keys, key) + 1;
}

static inline const uint32_t *side_table_record(const side_table *t, int64_t row)
{
    return t->records.words + t->starts[row];
}

int64_t side_table_bytes(const side_table *t);

#endif
