/* Draws a chart in percentages of its plot, which takes the width that the page gives it. So text,
 * dots and strokes keep their sizes in a narrow window. The labels lie outside the plot, in margins
 * that the style sheet leaves. */
#include "run/html/chart.h"

#include <math.h>

#include "base/numbers.h"

/* A series with more points is only a line. */
enum { MAX_DOTS = 30 };

enum { NARROW_PLOT_CHARACTERS = 35 };

static int series_count(const chart *c)
{
    int count = 0;
    while (count < COLOUR_COUNT && c->series[count]) {
        count++;
    }
    return count;
}

axis chart_fit_y(const chart *c)
{
    double least = INFINITY;
    double most = -INFINITY;
    for (int i = 0; i < series_count(c); i++) {
        const chart_series *s = c->series[i];
        for (const chart_point *p = s->points; p < s->points + s->count; p++) {
            least = fmin(least, p->y);
            most = fmax(most, p->y);
        }
    }
    return axis_around(least, most);
}

static chart_point place_of(const chart *c, chart_point p)
{
    return (chart_point){axis_percent(c->x, p.x), 100 - axis_percent(c->y, p.y)};
}

/* Long labels would touch in a narrow window, so only some ticks are drawn. */
static int x_tick_stride(axis x)
{
    int count = axis_tick_count(x);
    int64_t characters = count * (span_of(axis_label(x, axis_tick(x, count - 1)).text).length + 1);
    return (int)divide_up(characters, NARROW_PLOT_CHARACTERS);
}

static void write_axes(FILE *to, const chart *c)
{
    for (int i = 0; i < axis_tick_count(c->y); i++) {
        double tick = axis_tick(c->y, i);
        double y = 100 - axis_percent(c->y, tick);
        fprintf(to,
                "<line class=\"grid\" x2=\"100%%\" y1=\"%.2f%%\" y2=\"%.2f%%\"/>"
                "<text y=\"%.2f%%\" dx=\"-8\" dy=\"4\" text-anchor=\"end\">%s</text>\n",
                y, y, y, axis_label(c->y, tick).text);
    }
    fputs("<line class=\"base\" x2=\"100%\" y1=\"100%\" y2=\"100%\"/>\n", to);
    for (int i = 0; i < axis_tick_count(c->x); i += x_tick_stride(c->x)) {
        double tick = axis_tick(c->x, i);
        fprintf(to,
                "<svg x=\"%.2f%%\" y=\"100%%\"><line class=\"base\" y2=\"5\"/>"
                "<text y=\"19\" text-anchor=\"middle\">%s</text></svg>\n",
                axis_percent(c->x, tick), axis_label(c->x, tick).text);
    }
    fprintf(to, "<text x=\"50%%\" y=\"100%%\" dy=\"38\" text-anchor=\"middle\">%s</text>\n",
            c->x_title);
    fprintf(to,
            "<svg y=\"50%%\"><text transform=\"rotate(-90)\" y=\"-60\" "
            "text-anchor=\"middle\">%s</text></svg>\n",
            c->y_title);
}

static void write_guides(FILE *to, const chart *c)
{
    if (c->has_diagonal) {
        fputs("<line class=\"guide\" y1=\"100%\" x2=\"100%\"/>\n", to);
    }
    if (c->best_step > 0) {
        double x = axis_percent(c->x, c->best_step);
        fprintf(to,
                "<line class=\"guide\" x1=\"%.2f%%\" x2=\"%.2f%%\" y2=\"100%%\"/>"
                "<text x=\"%.2f%%\" y=\"-7\" text-anchor=\"%s\">best: step %s</text>\n",
                x, x, x,
                x < 25   ? "start"
                : x > 75 ? "end"
                         : "middle",
                text_of_count(c->best_step).text);
    }
}

static void write_series(FILE *to, const chart *c, const chart_series *s)
{
    const chart_point *end = s->points + s->count;
    fprintf(to,
            "<g class=\"c%d\"><svg viewBox=\"0 0 100 100\" preserveAspectRatio=\"none\">"
            "<polyline points=\"",
            s->colour);
    for (const chart_point *p = s->points; p < end; p++) {
        fprintf(to, "%s%.2f,%.2f", p > s->points ? " " : "", place_of(c, *p).x, place_of(c, *p).y);
    }
    fputs("\"/></svg>\n", to);
    for (const chart_point *p = s->points; s->count <= MAX_DOTS && p < end; p++) {
        fprintf(to, "<circle cx=\"%.2f%%\" cy=\"%.2f%%\" r=\"3\"><title>%s</title></circle>\n",
                place_of(c, *p).x, place_of(c, *p).y, text_of_metric(p->y).text);
    }
    fputs("</g>\n", to);
}

static void write_caption(FILE *to, const chart *c)
{
    fputs("<figcaption><h3>", to);
    html_name(to, c->title);
    fputs("</h3><p class=\"legend\">", to);
    for (int i = 0; i < series_count(c); i++) {
        if (c->series[i]->count > 0) {
            html_legend_entry(to, c->series[i]->colour, c->series[i]->name);
        }
    }
    fputs("</p></figcaption>\n", to);
}

void chart_write(FILE *to, const chart *c)
{
    fputs("<figure>", to);
    write_caption(to, c);
    fprintf(to, "<div class=\"plot\"><svg role=\"img\" aria-label=\"%s against %s\">\n", c->y_title,
            c->x_title);
    write_axes(to, c);
    write_guides(to, c);
    for (int i = 0; i < series_count(c); i++) {
        write_series(to, c, c->series[i]);
    }
    fputs("</svg></div></figure>\n", to);
}
