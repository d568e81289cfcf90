/* A joined file of users or items. Every rank reads it, and keeps each of its rows once. */
#ifndef SB_DATA_LOAD_SIDE_TABLE_H
#define SB_DATA_LOAD_SIDE_TABLE_H

#include "base/hash_index.h"
#include "data/encode/spellings.h"
#include "data/load/data_warnings.h"

typedef struct side_table {
    hash_index keys;
    record_list records; /* an empty one for keys that it lacks, and then one for each key */
    int64_t *starts;     /* of each of those */
    spellings spellings;
} side_table;

/* One for each form of the record_schema, with the first left empty. `*tables` starts as NULL. */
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
