/* The names and shapes of a table's arrays under a dense model, as in checkpoints and exports. */
#ifndef SB_STORE_TABLE_ARRAYS_H
#define SB_STORE_TABLE_ARRAYS_H

#include "embed/state/arrays.h"

/* What those names start with. */
#define MODEL_TABLES "sparse_arch.embedding_bag_collection." LONE_TABLES

static inline bool is_table_array(const char *name)
{
    return strncmp(name, MODEL_TABLES, strlen(MODEL_TABLES)) == 0;
}

/* table_array, for an array that is not optimizer state. */
sb_status model_table_array(arena *memory, const sb_table *table, array_kind kind, tensor *t);

sb_status model_array_name(arena *memory, const char *table, array_kind kind, const char **name);

/* The name of another array of the same table as `name`, which is that of an exported array. */
sb_status sibling_array_name(arena *memory, const char *name, array_kind kind,
                             const char **sibling);

#endif
