/* Descriptions of embedding tables and optimizers. */
#ifndef SHARDBAG_TABLE_H
#define SHARDBAG_TABLE_H

#include <shardbag/status.h>

typedef enum sb_pooling { SB_POOLING_SUM, SB_POOLING_MEAN } sb_pooling;

typedef enum sb_sharding {
    SB_SHARDING_AUTO,       /* the planner decides */
    SB_SHARDING_TABLE_WISE, /* whole, on one rank */
    SB_SHARDING_ROW_WISE    /* contiguous ranges of rows, over the ranks */
} sb_sharding;

typedef struct sb_table {
    size_t struct_size;
    const char *name;
    int64_t rows;
    int64_t dim;
    const char *const *features; /* the batch keys that it pools; default: its name */
    int64_t feature_count;
    sb_pooling pooling;
    sb_sharding sharding;
    double init_scale; /* weights start uniform in +-init_scale; default sqrt(1 / rows) */
    double bag_size;   /* for the planner: ids for each sample and feature; default 1 */
} sb_table;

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
} sb_optimizer;

/* Reads "auto", "table_wise" or "row_wise"; fails on anything else. */
SB_API sb_status sb_sharding_parse(const char *name, sb_sharding *sharding);

#endif
