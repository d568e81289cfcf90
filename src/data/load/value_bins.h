/* The training rows in the order of some value, the highest first, without a sort. They are counted
 * in bins of values, and a bin is divided only when a row in it is asked for. A *cut* is a count of
 * rows in that order which lies between two values. */
#ifndef SB_DATA_LOAD_VALUE_BINS_H
#define SB_DATA_LOAD_VALUE_BINS_H

#include "data/load/holdout_pass.h"

/* `row` is among those of all files. Its value is finite and not -0, or NaN if it has none. */
typedef void value_taker(void *user, int64_t row, double value);

/* Gives the value of each row of a stretch to `take`, with `taker` as its user. */
typedef struct value_source {
    sb_status (*scan)(void *user, row_stretch s, value_taker *take, void *taker);
    void *user;
} value_source;

typedef struct value_bin {
    double lowest; /* this and the next are values that rows have */
    double highest;
    range rows; /* their places in the order */
} value_bin;

/* All ranks have the same. */
typedef struct value_bins {
    arena *memory;
    const holdout_request *request;
    value_source source;
    value_bin *items; /* the highest first; none is empty */
    int64_t count;
    int64_t row_count;  /* in the bins */
    int64_t empty_rows; /* those with no value */
} value_bins;

/* Collective. Counts the rows whose values are above `floor_value`, in one pass over the cache. */
sb_status value_bins_make(arena *memory, const holdout_request *request, value_source values,
                          double floor_value, value_bins *bins);

/* The bin of a place below row_count. */
value_bin *value_bins_at(const value_bins *bins, int64_t place);

/* Collective. Finds the places of all rows that have the same value as the one at `place`, in up to
 * three passes. */
sb_status value_bins_find_equals(value_bins *bins, int64_t place, range *equals);

/* Collective. The cut that is nearest to `wanted`, and if there is one, above 0 and below `limit`.
 */
sb_status value_bins_cut_near(value_bins *bins, int64_t wanted, int64_t limit, int64_t *cut);

static inline double value_bins_lowest_before(const value_bins *bins, int64_t cut)
{
    return value_bins_at(bins, cut - 1)->lowest;
}

/* The number of rows that a fraction asks for, which is 0 only for a fraction of 0. */
static inline int64_t rows_for_fraction(double fraction, int64_t row_count)
{
    return fraction > 0 ? max64(llround(fraction * (double)row_count), 1) : 0;
}

#endif
