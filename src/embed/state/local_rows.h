/* The rows of a table that live on this rank. All calls are local. */
#ifndef SB_EMBED_STATE_LOCAL_ROWS_H
#define SB_EMBED_STATE_LOCAL_ROWS_H

#include "embed/collection.h"

typedef struct local_table {
    const sb_collection *collection;
    int64_t table;
    range shards; /* as sb_collection_shard numbers them; may be empty */
} local_table;

local_table local_table_of(const sb_collection *c, int64_t table);

/* Writes this rank's columns, if it has any, of an id's whole row. If it `keeps_keys`, a key that
 * has a row keeps its weights. It never displaces a key, and gives false if the key's group is
 * full. */
bool local_table_write_row(local_table own, int64_t id, const float *row, bool keeps_keys);

/* The first keyed table in which a full group of this rank has displaced a key or turned one away,
 * or -1. `is_ignored` has a flag for each table. */
int64_t local_find_full_table(const sb_collection *c, const bool *is_ignored);

#endif
