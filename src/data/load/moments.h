/* The mean, deviation and range of numbers that are spread over the ranks. */
#ifndef SB_DATA_LOAD_MOMENTS_H
#define SB_DATA_LOAD_MOMENTS_H

#include <float.h>
#include <math.h>

#include "comm/context.h"

/* Taken about the first value, so that the variance does not suffer cancellation. */
typedef struct moments {
    double count;
    double shift;
    double sum;
    double squares;
    double least;
    double most;
} moments;

#define NO_MOMENTS ((moments){.least = DBL_MAX, .most = -DBL_MAX})

/* Passes over NaN. */
static inline void moments_add(moments *m, double value)
{
    if (!isnan(value)) {
        m->shift = m->count++ > 0 ? m->shift : value;
        m->sum += value - m->shift;
        m->squares += (value - m->shift) * (value - m->shift);
        m->least = value < m->least ? value : m->least;
        m->most = value > m->most ? value : m->most;
    }
}

/* Of the values of all ranks. With no values, all are 0. */
typedef struct spread {
    double count;
    double mean;
    double deviation;
    double least;
    double most;
} spread;

/* Collective. Gives a spread for each of this rank's moments. */
sb_status moments_unite(sb_context *context, const moments *own, int count, spread *spreads);

#endif
