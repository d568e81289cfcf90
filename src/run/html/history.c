/* Divides the steps into MAX_SERIES_POINTS equal slots, and keeps a point for each: the mean of its
 * losses, and the last of its evaluations. The best evaluation is always kept.
 */
#include "run/html/history.h"

#include <math.h>

#include "job/metrics.h"
#include "run/loss_curve.h"
#include "store/run_files.h"

typedef struct history_reader {
    const finished_run *run;
    run_history *history;
    double step;                          /* up to which the loss has been read */
    double loss_steps[MAX_SERIES_POINTS]; /* how many each slot's loss is the mean of */
    json_t *best;                         /* a reference to the best evaluation so far, or NULL */
    bool has_earlier_evaluation;          /* than that of the last step */
} history_reader;

/* While a series is read, its points lie at their slots, and an x of 0 marks an empty one. */
static int slot_of(const run_history *h, double step)
{
    double slot = ceil(axis_percent(h->steps, step) / 100 * MAX_SERIES_POINTS) - 1;
    return (int)fmin(fmax(slot, 0), MAX_SERIES_POINTS - 1);
}

static void close_gaps(chart_series *s)
{
    for (int slot = 0; slot < MAX_SERIES_POINTS; slot++) {
        if (s->points[slot].x > 0) {
            s->points[s->count++] = s->points[slot];
        }
    }
}

/* The mean loss of the steps since the last one, up to `step`. */
static void add_loss(history_reader *r, double step, double loss)
{
    if (step > r->step && isfinite(loss)) {
        int slot = slot_of(r->history, step);
        chart_point *p = &r->history->loss.points[slot];
        r->loss_steps[slot] += step - r->step;
        *p = (chart_point){step, p->y + (loss - p->y) * (step - r->step) / r->loss_steps[slot]};
        r->step = step;
    }
}

static void add_evaluation(const history_reader *r, const json_t *evaluation)
{
    double step = number_at(evaluation, "step");
    int64_t label_count = min64(run_label_count(r->run), MAX_CHARTED_LABELS);
    for (int64_t label = 0; step > 0 && label < label_count; label++) {
        const json_t *metrics = run_label_metrics(r->run, evaluation, label);
        for (int i = 0; i < SHOWN_METRIC_COUNT; i++) {
            chart_point p = {step, number_at(metrics, SHOWN_METRICS[i].key)};
            if (!isnan(p.y)) {
                r->history->evaluations[i][label].points[slot_of(r->history, step)] = p;
            }
        }
    }
}

static void keep_if_best(history_reader *r, json_t *evaluation)
{
    const metric *by = &METRICS[r->run->job->train.best_by];
    double value = metric_merit(by, number_at(evaluation, by->name));
    r->has_earlier_evaluation |= number_at(evaluation, "step") < r->history->steps.most;
    if (!isnan(value) && (!r->best || value > metric_merit(by, number_at(r->best, by->name)))) {
        json_decref(r->best);
        r->best = json_incref(evaluation);
    }
}

/* With patience the run has chosen its best model itself. */
static void add_best_and_result(history_reader *r)
{
    json_t *result = json_object_get(r->run->summary, "eval");
    keep_if_best(r, result);
    const json_t *best = r->run->job->train.patience > 0 ? result : r->best;
    add_evaluation(r, result);
    add_evaluation(r, best);
    r->history->best_step = r->has_earlier_evaluation ? fmax(number_at(best, "step"), 0) : 0;
    json_decref(r->best);
}

/* Takes losses only up to `last_loss_step`. */
static void read_lines(history_reader *r, double last_loss_step)
{
    const char *line = r->run->metrics.data;
    for (int64_t left = r->run->metrics.length; left > 0;) {
        const char *end = memchr(line, '\n', (size_t)left);
        int64_t length = end ? end + 1 - line : left;
        json_t *parsed = json_loadb(line, (size_t)length, 0, NULL);
        if (number_at(parsed, "step") <= last_loss_step) {
            add_loss(r, number_at(parsed, "step"), number_at(parsed, "loss"));
        }
        add_evaluation(r, json_object_get(parsed, "eval"));
        keep_if_best(r, json_object_get(parsed, "eval"));
        json_decref(parsed);
        line += length;
        left -= length;
    }
}

static void read_loss_and_evaluations(history_reader *r)
{
    const finished_run *run = r->run;
    double last_step = r->history->steps.most;
    int64_t width = loss_curve_width(max64((int64_t)last_step - run->curve_start, 1));
    bool is_curve_finer = width < METRICS_STEPS;
    read_lines(r, is_curve_finer ? (double)run->curve_start : last_step);
    for (int64_t i = 0; is_curve_finer && i < run->curve->count; i++) {
        double step = (double)(run->curve_start + (i + 1) * width);
        add_loss(r, fmin(step, last_step), run->curve->losses[i]);
    }
    add_best_and_result(r);
}

void history_read(const finished_run *run, run_history *history)
{
    history->steps = axis_of_steps(fmax(number_at(run->summary, "continued_from_step"), 0),
                                   number_at(run->summary, "steps"));
    read_loss_and_evaluations(&(history_reader){run, history, .step = history->steps.least});
    history->loss.name = "training";
    close_gaps(&history->loss);
    int64_t label_count = run_label_count(run);
    for (int label = 0; label < min64(label_count, MAX_CHARTED_LABELS); label++) {
        for (int i = 0; i < SHOWN_METRIC_COUNT; i++) {
            chart_series *s = &history->evaluations[i][label];
            s->name = label_count > 1 ? run_label(run, label) : "eval";
            s->colour = (label + 1) % COLOUR_COUNT;
            close_gaps(s);
        }
    }
}
