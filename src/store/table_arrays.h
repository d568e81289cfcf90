/* The arrays that make up a table, each with a row for each of its rows, and their names in files.
 */
#ifndef SB_STORE_TABLE_ARRAYS_H
#define SB_STORE_TABLE_ARRAYS_H

#include "embed/owner.h"
#include "format/tensor_slices.h"

/* What the names start with, alone and under a dense model. */
#define LONE_TABLES "embedding_bags."
#define MODEL_TABLES "sparse_arch.embedding_bag_collection." LONE_TABLES

static inline bool is_table_array(const char *name)
{
    return strncmp(name, MODEL_TABLES, strlen(MODEL_TABLES)) == 0;
}

typedef enum array_kind {
    ARRAY_WEIGHT,
    ARRAY_KEYS,
    ARRAY_LAST_SEEN,
    ARRAY_SCALES, /* these two only in exports */
    ARRAY_ROWS,
    ARRAY_MEANS, /* from here on, only training needs them */
    ARRAY_SQUARES,
    ARRAY_CHANGED,
    ARRAY_WAITING_KEYS,
    ARRAY_WAITING_SEEN,
    ARRAY_WAITING_COUNTS,
    ARRAY_KIND_COUNT
} array_kind;

/* The tensor of a table of so many rows, under this optimizer. It has no columns if the table has
 * no such array. */
sb_status table_array(arena *memory, const char *prefix, const sb_table *table,
                      sb_optimizer_type type, array_kind kind, tensor *t);

/* The same under a dense model, for an array that no optimizer keeps. */
sb_status model_table_array(arena *memory, const sb_table *table, array_kind kind, tensor *t);

/* Just the name of an array under a dense model. */
sb_status model_array_name(arena *memory, const char *table, array_kind kind, const char **name);

/* The name of another array of the same table as `name`, which is that of an exported array. */
sb_status sibling_array_name(arena *memory, const char *name, array_kind kind,
                             const char **sibling);

/* A shard's part of an array that its table has. */
tensor_slice shard_array(const owned_shard *s, array_kind kind, int rank);

#endif
