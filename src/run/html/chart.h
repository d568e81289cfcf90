/* Line charts, as inline SVG. */
#ifndef SB_RUN_HTML_CHART_H
#define SB_RUN_HTML_CHART_H

#include "run/html/axis.h"
#include "run/html/markup.h"

enum { MAX_SERIES_POINTS = 256 };

typedef struct chart_point {
    double x;
    double y;
} chart_point;

typedef struct chart_series {
    const char *name; /* for the legend: a user's text */
    int colour;
    int count;
    chart_point points[MAX_SERIES_POINTS]; /* finite, by rising x */
} chart_series;

typedef struct chart {
    const char *title;   /* may be a user's text */
    const char *x_title; /* this and the next are markup */
    const char *y_title;
    axis x;
    axis y;
    const chart_series *series[COLOUR_COUNT]; /* up to the first NULL */
    double best_step;                         /* to mark, or 0 */
    bool has_diagonal;
} chart;

/* The axis that holds the y of all its points, of which there is at least one. */
axis chart_fit_y(const chart *c);

void chart_write(FILE *to, const chart *c);

#endif
