/* Builds the work curve of Zipf's law, and interpolates in any work curve. */
#include "plan/cost/curve.h"

/* Every row is used up to about the row that expects one id. Beyond it, each id is a new row. */
void curve_of_zipf(int64_t row_count, double ids, work_curve *curve)
{
    double log_rows = log((double)row_count + 1);
    double always_met = ids / log_rows;
    curve->is_skewed = true;
    for (int step = 0; step <= CURVE_STEPS; step++) {
        double row = expm1(log_rows * step / CURVE_STEPS);
        curve_set_point(curve, step, row, ids * step / CURVE_STEPS,
                        always_met * log1p(row / always_met));
    }
}

static double share_below(const work_curve *curve, const double *below, int64_t row)
{
    int step = 0;
    for (int stride = CURVE_STEPS / 2; stride > 0; stride /= 2) {
        step += curve->rows[step + stride] <= (double)row ? stride : 0;
    }
    double width = curve->rows[step + 1] - curve->rows[step];
    double part = width > 0 ? ((double)row - curve->rows[step]) / width : 1;
    return (below[step] + part * (below[step + 1] - below[step])) / below[CURVE_STEPS];
}

double curve_share(const work_curve *curve, curve_measure measure, int64_t row_count, range rows)
{
    const double *below = curve->below[measure];
    return curve->is_skewed
               ? share_below(curve, below, rows.end) - share_below(curve, below, rows.begin)
               : (double)range_size(rows) / (double)row_count;
}
