/* How a table's work is spread over its rows. */
#ifndef SB_PLAN_COST_CURVE_H
#define SB_PLAN_COST_CURVE_H

#include "base/numbers.h"

enum { CURVE_STEPS = 256 };

/* Work counts each id once, and each distinct row this often, since it must be fetched and updated.
 * More would level the owners' times further, but leave most of the ids to one of them. */
enum { ROW_WORK = 2 };

typedef enum curve_measure { CURVE_IDS, CURVE_ROWS_MET, CURVE_WORK, CURVE_MEASURES } curve_measure;

/* Zero is an even spread. Between two points, each measure is spread evenly. */
typedef struct work_curve {
    bool is_skewed;
    double rows[CURVE_STEPS + 1];                  /* rising from 0 to all */
    double below[CURVE_MEASURES][CURVE_STEPS + 1]; /* how much lies below each, in any unit */
} work_curve;

static inline void curve_set_point(work_curve *curve, int step, double row, double ids,
                                   double rows_met)
{
    curve->rows[step] = row;
    curve->below[CURVE_IDS][step] = ids;
    curve->below[CURVE_ROWS_MET][step] = rows_met;
    curve->below[CURVE_WORK][step] = ids + ROW_WORK * rows_met;
}

/* The curve of `ids` ids that are sorted by frequency, under Zipf's law. */
void curve_of_zipf(int64_t row_count, double ids, work_curve *curve);

/* The share of a measure that some of a table's `row_count` rows have. */
double curve_share(const work_curve *curve, curve_measure measure, int64_t row_count, range rows);

#endif
