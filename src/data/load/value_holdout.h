/* Holds out the latest rows: those with the highest values in the job's split_by column. */
#ifndef SB_DATA_LOAD_VALUE_HOLDOUT_H
#define SB_DATA_LOAD_VALUE_HOLDOUT_H

#include <shardbag/prepare.h>

#include "data/load/holdout_pass.h"

/* Where the cuts fell. */
typedef struct value_cuts {
    const char *column; /* NULL if the job has no split_by */
    double trained_to;  /* the highest value that this run or an earlier one trains on */
    double eval_from;   /* this and the next are the lowest values of those splits */
    double test_from;   /* NaN with no test rows */
} value_cuts;

/* Collective. Fills and finishes a new holdout, in a few passes over the cache. Refuses rows
 * that have too few values to be split, and warns of those that have none, and of splits that are
 * far from their fractions. */
sb_status holdout_by_value(arena *memory, const holdout_request *request, data_warnings *found,
                           holdout *h, value_cuts *cuts);

sb_cuts value_cuts_describe(const value_cuts *cuts);

/* As summary.json has them; null with no split_by. The caller owns the reference. */
json_t *value_cuts_to_json(const value_cuts *cuts);

#endif
