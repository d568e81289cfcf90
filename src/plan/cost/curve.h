/* How a table's work is spread over its rows. */
#ifndef SB_PLAN_COST_CURVE_H
#define SB_PLAN_COST_CURVE_H

#include "base/numbers.h"

enum { CURVE_STEPS = 256 };

/* Work counts each id once and each distinct row this many times, since the row must be fetched and
 * updated. A larger value would level the owners' times further, but give one owner most of the
 * ids. */
enum { ROW_WORK = 2 };

typedef enum curve_measure { CURVE_IDS, CURVE_ROWS_MET, CURVE_WORK, CURVE_MEASURES } curve_measure;

/* Cumulative distributions over the rows, linear between the points. All zeros is a uniform spread.
 */
typedef struct work_curve {
    bool is_skewed;
    double rows[CURVE_STEPS + 1];                  /* rising from 0 to all */
    double below[CURVE_MEASURES][CURVE_STEPS + 1]; /* the measure below each row, in any unit */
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
