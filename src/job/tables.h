/* Checked copies of table descriptions, and the table features that they imply. */
#ifndef SB_JOB_TABLES_H
#define SB_JOB_TABLES_H

#include <shardbag/table.h>

#include "base/dictionary.h"
#include "base/key_map.h"
#include "job/limits.h"

/* A feature as one table reads it. Unless the table is unpooled, it has `dim` columns of the
 * output. */
typedef struct table_feature {
    const sb_table *table;
    int64_t table_index;
    int64_t feature_index; /* within the table */
    const char *name;
    int64_t name_index; /* among the set's feature_names */
    int64_t column;
    bool is_attended; /* an attention block has it among its keys, so a lookup does not pool it */
} table_feature;

static inline sb_pooling feature_pooling(const table_feature *feature)
{
    return feature->is_attended ? SB_POOLING_NONE : feature->table->pooling;
}

typedef struct table_set {
    sb_table *tables; /* with every default filled in; init_scale is 0 beside an init_range */
    int64_t count;
    table_feature *features; /* in the order of the output */
    int64_t feature_count;
    int64_t *first_features; /* for each table, its first in `features` */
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

/* Refuses an unpooled table, for a reader that needs one vector for each bag. */
sb_status table_set_require_pooled(const table_set *set);

/* The table's own optimizer, or else the one that all tables share. */
static inline const sb_optimizer *table_optimizer(const sb_table *table, const sb_optimizer *common)
{
    return table->optimizer ? table->optimizer : common;
}

/* The optimizer whose state the table keeps. A frozen table keeps none, like SGD. */
static inline sb_optimizer_type table_optimizer_type(const sb_table *table,
                                                     const sb_optimizer *common)
{
    return table->frozen ? SB_OPTIMIZER_SGD : table_optimizer(table, common)->type;
}

/* Whether an id must be seen several times before it gets a row. */
static inline bool table_counts_ids(const sb_table *table)
{
    return table->min_count > 1 && !table->frozen;
}

/* A row of the shard that owns the id: the id itself, or for a key, a row of its group. */
static inline int64_t table_spot(const sb_table *table, int64_t id)
{
    return table->keyed ? key_spot((uint64_t)id, table->rows) : id;
}

/* Sets the sharding, and clears the table's ranks and one_node. */
void table_override_sharding(sb_table *table, sb_sharding sharding);

static inline bool table_is_padding(const sb_table *table, int64_t id)
{
    return table->has_padding_id && id == table->padding_id;
}

/* Copies the range of the starting weights, whether it is an init_scale or an init_range. */
void table_copy_init(sb_table *to, const sb_table *from);

#endif
