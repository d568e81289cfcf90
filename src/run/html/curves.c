/* The sections with charts: the course of training, and calibration. */
#include <math.h>

#include "run/html/sections.h"

static chart chart_over_steps(const run_history *history)
{
    return (chart){.x_title = "step", .x = history->steps, .best_step = history->best_step};
}

/* Only then is the training loss a log loss, which compares with that of the eval rows. It is
 * otherwise a weighted sum, or scaled. */
static bool has_plain_loss(const finished_run *run)
{
    return run_label_count(run) == 1 && !run_label_is_amount(run, 0);
}

static void write_loss(FILE *to, const finished_run *run, const run_history *history)
{
    chart c = chart_over_steps(history);
    c.title = has_plain_loss(run)        ? "Log loss"
              : run_label_count(run) > 1 ? "Loss of all labels"
                                         : "Loss";
    c.y_title = "loss";
    c.series[0] = &history->loss;
    c.series[1] = has_plain_loss(run) ? &history->evaluations[SHOWN_LOGLOSS][0] : NULL;
    c.y = chart_fit_y(&c);
    chart_write(to, &c);
}

/* A single evaluation makes no curve. */
static void write_metric(FILE *to, const run_history *history, int metric, range labels)
{
    chart c = chart_over_steps(history);
    bool has_curve = false;
    for (int64_t label = labels.begin; label < labels.end; label++) {
        const chart_series *s = &history->evaluations[metric][label];
        c.series[label - labels.begin] = s;
        has_curve |= s->count > 1;
    }
    if (has_curve) {
        c.title = c.y_title = SHOWN_METRICS[metric].title;
        c.y = chart_fit_y(&c);
        chart_write(to, &c);
    }
}

static void write_charts_of(FILE *to, const finished_run *run, const run_history *history,
                            int metric)
{
    int64_t count = min64(run_label_count(run), MAX_CHARTED_LABELS);
    int64_t in_a_chart = SHOWN_METRICS[metric].has_unit ? 1 : count;
    for (int64_t first = 0; first < count; first += in_a_chart) {
        write_metric(to, history, metric, (range){first, first + in_a_chart});
    }
}

static void write_label_limit(FILE *to, const finished_run *run)
{
    if (run_label_count(run) > MAX_CHARTED_LABELS) {
        fprintf(to, "<p>The charts have the first %d labels.</p>\n", MAX_CHARTED_LABELS);
    }
}

void section_curves(FILE *to, const finished_run *run, const run_history *history)
{
    if (history->loss.count == 0) {
        return;
    }
    html_begin_section(to, "Training");
    fputs("<div class=\"charts\">\n", to);
    write_loss(to, run, history);
    for (int i = 0; i < SHOWN_METRIC_COUNT; i++) {
        if (SHOWN_METRICS[i].has_curve && (i != SHOWN_LOGLOSS || !has_plain_loss(run))) {
            write_charts_of(to, run, history, i);
        }
    }
    fputs("</div>\n", to);
    write_label_limit(to, run);
    html_end_section(to);
}

/* `s` is named after a key of the summary. */
static void read_bins(const finished_run *run, int64_t label, chart_series *s)
{
    const json_t *metrics = run_label_metrics(run, json_object_get(run->summary, s->name), label);
    const json_t *bins = json_object_get(metrics, "calibration_bins");
    for (size_t i = 0; i < json_array_size(bins) && i < MAX_SERIES_POINTS; i++) {
        const json_t *bin = json_array_get(bins, i);
        chart_point p = {number_at(bin, "predicted"), number_at(bin, "observed")};
        if (!isnan(p.x + p.y)) {
            s->points[s->count++] = p;
        }
    }
}

/* For both coordinates. That of probabilities starts at 0. */
static axis fit_both(const chart *c, bool is_amount)
{
    double least = is_amount ? INFINITY : 0;
    double most = -INFINITY;
    for (const chart_series *const *s = c->series; *s; s++) {
        for (const chart_point *p = (*s)->points; p < (*s)->points + (*s)->count; p++) {
            least = fmin(least, fmin(p->x, p->y));
            most = fmax(most, fmax(p->x, p->y));
        }
    }
    return axis_around(least, most);
}

static void write_calibration(FILE *to, const finished_run *run, int64_t label)
{
    bool is_amount = run_label_is_amount(run, label);
    chart_series eval = {"eval", .colour = 1};
    chart_series test = {"test", .colour = 2};
    chart c = {.title = run_label(run, label),
               .x_title = is_amount ? "mean prediction" : "mean predicted probability",
               .y_title = is_amount ? "mean amount" : "share of positives",
               .series = {&eval, &test},
               .has_diagonal = true};
    read_bins(run, label, &eval);
    read_bins(run, label, &test);
    if (eval.count + test.count > 0) {
        c.x = c.y = fit_both(&c, is_amount);
        chart_write(to, &c);
    }
}

void section_calibration(FILE *to, const finished_run *run)
{
    if (!json_is_object(json_object_get(run->summary, "eval")) &&
        !json_is_object(json_object_get(run->summary, "test"))) {
        return;
    }
    html_begin_section(to, "Calibration");
    fputs("<p>Each dot is a bin of rows with similar scores. On the dashed line, the scores are "
          "right on average; below it, they are too high.</p>\n<div class=\"charts square\">\n",
          to);
    for (int64_t label = 0; label < min64(run_label_count(run), MAX_CHARTED_LABELS); label++) {
        write_calibration(to, run, label);
    }
    fputs("</div>\n", to);
    write_label_limit(to, run);
    html_end_section(to);
}
