/* Within a step of the curve, work is spread evenly. */
#include "plan/curve.h"

static double share_below(const work_curve *curve, int64_t row)
{
    int step = 0;
    for (int stride = CURVE_STEPS / 2; stride > 0; stride /= 2) {
        step += curve->rows[step + stride] <= (double)row ? stride : 0;
    }
    double width = curve->rows[step + 1] - curve->rows[step];
    return (step + (width > 0 ? ((double)row - curve->rows[step]) / width : 1)) / CURVE_STEPS;
}

double curve_share(const work_curve *curve, int64_t row_count, range rows)
{
    return curve->is_skewed ? share_below(curve, rows.end) - share_below(curve, rows.begin)
                            : (double)range_size(rows) / (double)row_count;
}
