/* The training rows in the order of their split_by values, the latest first, without a sort. They
 * are counted in bins of values, and a bin is divided only when a row in it is asked for. */
#ifndef SB_DATA_LOAD_VALUE_BINS_H
#define SB_DATA_LOAD_VALUE_BINS_H

#include "data/load/holdout_pass.h"

typedef struct value_bin {
    double lowest; /* this and the next are values that rows have */
    double highest;
    range rows; /* their places in the order */
} value_bin;

/* All ranks have the same. */
typedef struct value_bins {
    arena *memory;
    const holdout_request *request;
    value_bin *items; /* the latest first; none is empty */
    int64_t count;
    int64_t row_count;  /* in the bins */
    int64_t empty_rows; /* those with no value */
} value_bins;

/* NaN if the cell is empty. Adding 0 turns -0 into 0. */
static inline double split_value_of(const record_schema *r, const uint32_t *record)
{
    double value = record_key_value(record, r->layouts[0].split_key);
    return isfinite(value) ? value + 0.0 : NAN;
}

/* Collective. Counts the rows whose values are above `horizon`, in one pass over the cache. */
sb_status value_bins_make(arena *memory, const holdout_request *request, double horizon,
                          value_bins *bins);

/* The bin of a place below row_count. */
value_bin *value_bins_at(const value_bins *bins, int64_t place);

/* Collective. Finds the places of all rows that have the same value as the one at `place`, in up to
 * three passes. */
sb_status value_bins_find_equals(value_bins *bins, int64_t place, range *equals);

#endif
