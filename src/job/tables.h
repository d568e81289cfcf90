/* Checked copies of table descriptions, and the lookups that they imply. */
#ifndef SB_JOB_TABLES_H
#define SB_JOB_TABLES_H

#include <shardbag/table.h>

#include "base/dictionary.h"
#include "base/key_map.h"

/* The range of a scale or a rate, which floats hold with room to spare. */
#define LEAST_REAL 1e-30
#define MOST_REAL 1e30

#define MAX_BAG_SIZE 1e9
#define MAX_ROWS (INT64_C(1) << 40)
/* Rows remember steps in 32 bits. */
enum { MAX_STEPS = INT32_MAX };
enum { MAX_DIM = 65536, MAX_TABLE_FEATURES = 16384, MAX_WIDTH = 1 << 24, MAX_RANKS = 65536 };

/* One feature pooled in one table: a block of the output's columns, unless it is unpooled. */
typedef struct table_feature {
    const sb_table *table;
    int64_t table_index;
    int64_t feature_index; /* within the table */
    const char *name;
    int64_t name_index; /* among the set's feature_names */
    int64_t column;
} table_feature;

typedef struct table_set {
    sb_table *tables; /* with every default filled in; init_scale is 0 beside an init_range */
    int64_t count;
    table_feature *features; /* in the order of the output */
    int64_t feature_count;
    int64_t *first_features; /* of each table */
    int64_t width;
    const char **feature_names; /* those that any table reads, each once */
    int64_t name_count;
} table_set;

extern const char *const DTYPE_NAMES[];
extern const char *const POOLING_NAMES[];
extern const char *const SHARDING_NAMES[];

/* `tables` may come from a caller compiled with another sizeof(sb_table). `sharding`, if not NULL,
 * overrides every table's own. */
sb_status table_set_init(arena *memory, const sb_table *tables, int64_t count,
                         const sb_sharding *sharding, table_set *set);

/* Refuses an init_range that is not a finite range, or that stands beside an init_scale. */
sb_status table_check_init_range(const sb_table *table);

/* Refuses an unpooled table, which only a program of the user's can read. */
sb_status table_set_require_pooled(const table_set *set);

/* What settles a table's state. A frozen one has none. */
static inline sb_optimizer_type table_optimizer_type(const sb_table *table,
                                                     const sb_optimizer *common)
{
    return table->frozen ? SB_OPTIMIZER_SGD : (table->optimizer ? table->optimizer : common)->type;
}

/* Whether an id must be seen several times before it gets a row. */
static inline bool table_counts_ids(const sb_table *table)
{
    return table->min_count > 1 && !table->frozen;
}

/* The row that tells which shard an id belongs to. */
static inline int64_t table_spot(const sb_table *table, int64_t id)
{
    return table->keyed ? key_spot((uint64_t)id, table->rows) : id;
}

/* Sets the sharding, and frees the table of the ranks that it was pinned to. */
void table_override_sharding(sb_table *table, sb_sharding sharding);

#endif
