/* An axis of a chart, with ticks at round numbers. */
#ifndef SB_RUN_HTML_AXIS_H
#define SB_RUN_HTML_AXIS_H

#include "base/text.h"

typedef struct axis {
    double least;
    double most;
    double spacing; /* the ticks are its multiples */
} axis;

/* Widens a range of finite values to the ticks around it. There are from two to eight. */
axis axis_around(double least, double most);

/* For steps: it ends where they do, and has ticks only at whole numbers. */
axis axis_of_steps(double first, double last);

int axis_tick_count(axis a);
double axis_tick(axis a, int number);

/* With just the digits that tell the ticks apart, as in "0.65" or "200k". */
short_text axis_label(axis a, double tick);

/* From 0 to 100. */
static inline double axis_percent(axis a, double value)
{
    return 100 * (value - a.least) / (a.most - a.least);
}

#endif
