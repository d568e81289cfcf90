/* How a table's work is spread over its rows. */
#ifndef SB_PLAN_CURVE_H
#define SB_PLAN_CURVE_H

#include "core/numbers.h"

enum { CURVE_STEPS = 256 };

/* Zero is an even spread. */
typedef struct work_curve {
    bool is_skewed;
    double rows[CURVE_STEPS + 1]; /* rising from 0 to all: each step has an equal share of work */
} work_curve;

/* The share of the work that some of a table's `row_count` rows have. */
double curve_share(const work_curve *curve, int64_t row_count, range rows);

#endif
