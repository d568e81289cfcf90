/* A linear model of an owner's work, in cache lines moved. */
#include "plan/cost.h"

#include <math.h>

enum { LINE_BYTES = 64, CACHED_BYTES = 8 << 20 };

/* Nanoseconds, forward and backward together. Only their ratios matter. */
static const double SORT_ID = 5;
static const double CACHED_LINE = 2.5;
static const double UNCACHED_LINE = 8;
static const double BAG_LINE = 10;

double table_cost(const sb_table *table, int64_t pieces)
{
    double row_bytes = (double)table->dim * sizeof(float);
    double lines = ceil(row_bytes / LINE_BYTES);
    bool is_cached = (double)table->rows * row_bytes <= CACHED_BYTES;
    double id_cost = SORT_ID + lines * (is_cached ? CACHED_LINE : UNCACHED_LINE);

    /* Cutting shares out the ids, but a bag visits every piece in which it has one. */
    double ids = table->bag_size / (double)pieces;
    double bags =
        fmin(table->bag_size, 1) * (1 - pow(1 - 1 / (double)pieces, fmax(table->bag_size, 1)));
    return (double)table->feature_count * (ids * id_cost + bags * lines * BAG_LINE);
}
