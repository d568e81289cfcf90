/* Descriptions of embedding tables and optimizers. */
#ifndef SHARDBAG_TABLE_H
#define SHARDBAG_TABLE_H

#include <shardbag/status.h>

typedef enum sb_pooling {
    SB_POOLING_SUM,
    SB_POOLING_MEAN,
    SB_POOLING_NONE /* a vector for each id; see sb_collection_sequence */
} sb_pooling;

typedef enum sb_sharding {
    SB_SHARDING_AUTO,         /* the planner decides */
    SB_SHARDING_TABLE_WISE,   /* whole, on one rank */
    SB_SHARDING_ROW_WISE,     /* ranges of rows, over the ranks */
    SB_SHARDING_COLUMN_WISE,  /* ranges of columns, over the ranks */
    SB_SHARDING_DATA_PARALLEL /* whole, on every rank */
} sb_sharding;

typedef enum sb_optimizer_type {
    SB_OPTIMIZER_SGD,
    SB_OPTIMIZER_ADAGRAD,
    SB_OPTIMIZER_ROWWISE_ADAGRAD,
    SB_OPTIMIZER_ADAM
} sb_optimizer_type;

typedef struct sb_optimizer {
    size_t struct_size;
    sb_optimizer_type type;
    double lr;
    double eps; /* default 1e-8 */
    /* Decoupled, as in AdamW: an updated row is first scaled by 1 - lr * this. */
    double weight_decay;
    /* Adam's rates of decay for the gradient's mean and square. Default: 0.9 and 0.999. */
    bool has_betas;
    double betas[2];
} sb_optimizer;

typedef struct sb_table {
    size_t struct_size;
    const char *name;
    int64_t rows;
    int64_t dim;
    const char *const *features; /* the batch keys that it pools; default: its name */
    int64_t feature_count;
    sb_pooling pooling;

    /* bf16 halves the weights' memory, and their updates are rounded stochastically. */
    sb_dtype dtype;
    double init_scale;             /* weights start uniform in +-this; default sqrt(1 / rows) */
    const sb_optimizer *optimizer; /* default: the collection's */

    /* For the planner: hints that stand in for a sample, and where the shards may go. */
    double bag_size;      /* ids for each sample and feature; default 1 */
    double distinct_bags; /* the share of a rank's bags that are distinct; default 1 */
    double distinct_rows; /* the share of a step's ids that are distinct; default: as if random */
    const int64_t *ranks; /* default: all. A stated row_wise or column_wise uses each of them */
    int64_t rank_count;
    sb_sharding sharding;
    bool one_node;   /* ranks of a single node */
    bool sorted_ids; /* a hint: low ids are the frequent ones */

    bool frozen; /* no backward changes it, and it has no optimizer state */

    /* A keyed table takes any 64-bit ids, and gives each a row of its own when a forward has met it
     * often enough. An id with no row adds nothing to its bag. `rows` is its capacity, in groups of
     * 1,024 that share out the ids by hash. A full group gives a new id the row that was seen
     * longest ago, unless all were seen in that same step. */
    bool keyed;
    int64_t min_count;   /* uses by samples before an id gets a row; default 1 */
    int64_t evict_after; /* steps unseen before it loses its row or its count; default: never */

    /* Instead of init_scale: weights start uniform from init_range[0] to init_range[1]. */
    double init_range[2];
    bool has_init_range;

    /* An id that is taken out of every bag, as by PyTorch's padding_idx. It adds nothing to a sum,
     * is not counted in a mean, and gives zeros where it is unpooled. Its row is never updated. */
    bool has_padding_id;
    int64_t padding_id;
} sb_table;

/* The ids of a keyed table. */
typedef struct sb_key_counts {
    size_t struct_size;
    const char *table;
    int64_t capacity;
    int64_t rows;    /* in use */
    int64_t waiting; /* ids that are counted, and have no row */

    /* Since the collection was made. */
    int64_t admitted;
    int64_t evicted;     /* by evict_after */
    int64_t displaced;   /* from a full group */
    int64_t turned_away; /* by a full group, once for each id and step */
} sb_key_counts;

/* Local, from any thread. Reads "auto", "table_wise", "row_wise", "column_wise" or
 * "data_parallel"; fails on anything else. */
SB_API sb_status sb_sharding_parse(const char *name, sb_sharding *sharding);

#endif
