/* Pearson's correlation of pairs of numbers. */
#ifndef SB_STARTER_CORRELATION_H
#define SB_STARTER_CORRELATION_H

#include <math.h>

/* Zero has no pairs. */
typedef struct pair_sums {
    double count, x, y, xx, yy, xy;
} pair_sums;

static inline void pair_sums_add(pair_sums *p, double x, double y)
{
    *p = (pair_sums){p->count + 1, p->x + x, p->y + y, p->xx + x * x, p->yy + y * y, p->xy + x * y};
}

/* 0 if either number is constant. */
static inline double pair_sums_correlation(pair_sums p)
{
    double spread = (p.count * p.xx - p.x * p.x) * (p.count * p.yy - p.y * p.y);
    return spread > 0 ? (p.count * p.xy - p.x * p.y) / sqrt(spread) : 0;
}

#endif
