/* A job's dense columns, and the dense inputs that each gives the model. */
#ifndef SB_JOB_DENSE_H
#define SB_JOB_DENSE_H

#include "base/numbers.h"
#include "job/job.h"

enum { DEFAULT_PIECES = 16, MAX_PIECES = 256, MAX_LIST_SIZE = 65536, MAX_DENSE_INPUTS = 1 << 20 };

extern const char *const TRANSFORM_NAMES[];
extern const field_type DENSE_COLUMNS;
extern const field DENSE_FIELDS[];

/* A column that a job only names. */
static inline dense_config plain_dense(const char *column)
{
    return (dense_config){column, .transform = TRANSFORM_UNSTATED};
}

static inline bool dense_is_plain(const dense_config *config)
{
    return config->transform == TRANSFORM_UNSTATED && !config->pieces && !config->size &&
           !config->missing.items;
}

/* The columns that the job states, or that its format implies. */
dense_list data_dense_stated(const data_config *data);

static inline int64_t data_dense_count(const data_config *data)
{
    return data_dense_stated(data).count;
}

/* One of those with what it inherits. It has `pieces` just if its transform is quantile. */
dense_config data_dense(const data_config *data, int64_t number);

/* The dense inputs that a result of data_dense gives. */
static inline int64_t dense_width(const dense_config *config)
{
    return max64(max64(config->pieces, config->size), 1);
}

/* The dense inputs of all columns. */
int64_t data_dense_inputs(const data_config *data);

/* A hash of a result of data_dense: of its name in any letter case, and of how it is read. */
uint64_t dense_meaning(const dense_config *config);

typedef struct dense_column {
    dense_config config; /* from data_dense */
    range inputs;        /* among the model's dense inputs */
    range edges;         /* among those of all quantile columns */
} dense_column;

typedef struct dense_columns {
    dense_column *items;
    int64_t count;
    int64_t input_count;
    int64_t edge_count;
} dense_columns;

sb_status dense_columns_list(arena *memory, const data_config *data, dense_columns *columns);

sb_status dense_check(const data_config *data);

#endif
