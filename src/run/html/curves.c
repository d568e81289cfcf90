/* The sections with charts: the course of training, and calibration. */
#include <math.h>

#include "run/html/sections.h"

static chart chart_over_steps(const run_history *history)
{
    return (chart){.x_title = "step", .x = history->steps, .best_step = history->best_step};
}

/* The loss of several labels is their weighted sum, which no eval metric compares with. */
static void write_loss(FILE *to, const finished_run *run, const run_history *history)
{
    chart c = chart_over_steps(history);
    bool has_one_label = run_label_count(run) == 1;
    c.title = has_one_label ? "Log loss" : "Loss of all labels";
    c.y_title = "loss";
    c.series[0] = &history->loss;
    c.series[1] = has_one_label ? &history->evaluations[SHOWN_LOGLOSS][0] : NULL;
    c.y = chart_fit_y(&c);
    chart_write(to, &c);
}

/* A single evaluation makes no curve. */
static void write_metric(FILE *to, const finished_run *run, const run_history *history, int metric)
{
    chart c = chart_over_steps(history);
    bool has_curve = false;
    for (int label = 0; label < MAX_CHARTED_LABELS; label++) {
        const chart_series *s = &history->evaluations[metric][label];
        c.series[label] = label < run_label_count(run) ? s : NULL;
        has_curve |= s->count > 1;
    }
    if (has_curve) {
        c.title = c.y_title = SHOWN_METRICS[metric].title;
        c.y = chart_fit_y(&c);
        chart_write(to, &c);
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
        if (SHOWN_METRICS[i].has_curve && (i != SHOWN_LOGLOSS || run_label_count(run) > 1)) {
            write_metric(to, run, history, i);
        }
    }
    fputs("</div>\n", to);
    write_label_limit(to, run);
    html_end_section(to);
}

/* `s` is named after a key of the summary. Returns the highest probability in its bins. */
static double read_bins(const finished_run *run, int64_t label, chart_series *s)
{
    const json_t *metrics = run_label_metrics(run, json_object_get(run->summary, s->name), label);
    const json_t *bins = json_object_get(metrics, "calibration_bins");
    double highest = 0;
    for (size_t i = 0; i < json_array_size(bins) && i < MAX_SERIES_POINTS; i++) {
        const json_t *bin = json_array_get(bins, i);
        chart_point p = {number_at(bin, "predicted"), number_at(bin, "observed")};
        if (!isnan(p.x + p.y)) {
            s->points[s->count++] = p;
            highest = fmax(highest, fmax(p.x, p.y));
        }
    }
    return highest;
}

static void write_calibration(FILE *to, const finished_run *run, int64_t label)
{
    chart_series eval = {"eval", .colour = 1};
    chart_series test = {"test", .colour = 2};
    axis both = axis_around(0, fmax(read_bins(run, label, &eval), read_bins(run, label, &test)));
    chart_write(to, &(chart){.title = run_label(run, label),
                             .x_title = "mean predicted probability",
                             .y_title = "share of positives",
                             .x = both,
                             .y = both,
                             .series = {&eval, &test},
                             .has_diagonal = true});
}

void section_calibration(FILE *to, const finished_run *run)
{
    if (!json_is_object(json_object_get(run->summary, "eval")) &&
        !json_is_object(json_object_get(run->summary, "test"))) {
        return;
    }
    html_begin_section(to, "Calibration");
    fputs("<p>Each dot is a bin of rows with similar scores. On the dashed line, the scores are "
          "true probabilities; below it, they are too high.</p>\n<div class=\"charts square\">\n",
          to);
    for (int64_t label = 0; label < min64(run_label_count(run), MAX_CHARTED_LABELS); label++) {
        write_calibration(to, run, label);
    }
    fputs("</div>\n", to);
    write_label_limit(to, run);
    html_end_section(to);
}
