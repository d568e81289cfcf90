/* Prints a run's results. They are plain ASCII, since standard output may be a batch job's log. */
#include "summary.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

enum { CURVE_LINES = 10 };

void print_savings(const sb_savings *s, void *user)
{
    (void)user;
    printf("dedup saved %5.1f%% of %" PRId64 " ids in %s\n",
           s->ids ? 100 * (double)s->ids_saved / (double)s->ids : 0, s->ids, s->feature);
}

void print_key_counts(const sb_key_counts *c, void *user)
{
    (void)user;
    printf("table %s has %" PRId64 " of %" PRId64 " rows in use, and %" PRId64
           " ids waiting; %" PRId64 " admitted, %" PRId64 " evicted, %" PRId64
           " displaced, %" PRId64 " turned away\n",
           c->table, c->rows, c->capacity, c->waiting, c->admitted, c->evicted, c->displaced,
           c->turned_away);
}

void print_row_counts(const sb_row_counts *rows)
{
    printf("data: %" PRId64 " rows to train on, %" PRId64 " to evaluate on, %" PRId64
           " to test on, %" PRId64 " dropped for their labels, %" PRId64 " bad\n",
           rows->train, rows->eval, rows->test, rows->dropped, rows->bad);
}

void print_cuts(const sb_cuts *cuts)
{
    if (cuts->eval_from[0]) {
        printf("held out by data.split_by: eval from %s%s%s\n", cuts->eval_from,
               cuts->test_from[0] ? ", test from " : "", cuts->test_from);
    }
}

static void print_breakdown(const sb_breakdown *b)
{
    printf("%-12s %10s %6s %13s %12s\n", "phase", "ms a step", "share", "slowest rank",
           "bytes sent");
    for (const sb_phase *p = b->phases; p < b->phases + b->phase_count; p++) {
        printf("%-12s %10.3f %5.1f%% %13.3f %12.0f\n", p->name, p->ms, 100 * p->ms / b->step_ms,
               p->slowest_ms, p->bytes);
    }
    printf("imbalance %.2f: the busiest rank's work over the mean, with %" PRId64
           " thread%s in each\n",
           b->imbalance, b->threads, b->threads == 1 ? "" : "s");
}

static void print_loss_curve(const sb_loss_curve *curve, int64_t first_step, int64_t last_step)
{
    double least = INFINITY;
    double most = -INFINITY;
    for (int64_t i = 0; i < curve->count; i++) {
        least = fmin(least, curve->losses[i]);
        most = fmax(most, curve->losses[i]);
    }
    int lines = most > least ? CURVE_LINES : 1;
    double line_height = (most - least) / (CURVE_LINES - 1);
    printf("training loss\n");
    for (int line = 0; line < lines; line++) {
        printf("%8.4f |", most - line * line_height);
        for (int64_t i = 0, column = 0; i < curve->count; i++) {
            if (lines == 1 || lround((most - curve->losses[i]) / line_height) == line) {
                printf("%*s*", (int)(i - column), "");
                column = i + 1;
            }
        }
        printf("\n");
    }
    printf("%8s +", "");
    for (int64_t i = 0; i < curve->count; i++) {
        printf("-");
    }
    printf("\n%8s  steps %" PRId64 " to %" PRId64 "\n", "", first_step, last_step);
}

void print_title(FILE *to, const char *data, const sb_evaluation *e, const sb_metrics *m)
{
    fprintf(to, "%s%s%s", data, e->label_count > 1 ? " of " : "",
            e->label_count > 1 ? m->label : "");
}

/* Leaves out NaN. Four decimals would show too little or too much of some amounts. */
static void add_figure(figures *all, const char *name, double value, bool has_unit)
{
    size_t length = strlen(all->text);
    bool is_extreme = has_unit && value != 0 && (fabs(value) < 0.01 || fabs(value) >= 1e6);
    if (!isnan(value)) {
        snprintf(all->text + length, sizeof all->text - length,
                 is_extreme ? "%s%s %.4e" : "%s%s %.4f", length > 0 ? ", " : "", name, value);
    }
}

figures main_figures(const sb_metrics *m)
{
    figures all = {""};
    add_figure(&all, "AUC", m->auc, false);
    add_figure(&all, "log loss", m->logloss, false);
    add_figure(&all, "RMSE", m->rmse, true);
    add_figure(&all, "MAE", m->mae, true);
    return all.text[0] ? all : (figures){"no metrics"};
}

static figures other_figures(const sb_metrics *m, const sb_label_stats *stats)
{
    figures all = {""};
    add_figure(&all, "normalised entropy", m->normalized_entropy, false);
    add_figure(&all, "calibration", m->calibration, false);
    add_figure(&all, "error rate", m->error_rate, false);
    if (!isnan(m->rmse)) {
        add_figure(&all, "mean", stats->mean, true);
        add_figure(&all, "RMSE of predicting the mean", stats->baseline_rmse, true);
    }
    return all;
}

static void print_within_groups(const char *data, const sb_evaluation *e, int64_t label)
{
    const sb_metrics *m = &e->labels[label];
    print_title(stdout, data, e, m);
    printf(": of %" PRId64 " groups, ", e->groups);
    if (m->groups_with_both == 0) {
        printf("none has %s labels\n",
               e->kinds[label] == SB_LABEL_YES_OR_NO ? "both" : "different");
        return;
    }
    if (!isnan(m->group_auc)) {
        printf("group AUC %.4f in %" PRIu32 "; ", m->group_auc, m->groups_with_both);
    }
    printf("NDCG@%" PRId64 " %.4f, recall@%" PRId64 " %.4f in %" PRIu32 "\n", e->top, m->ndcg,
           e->top, m->recall, m->groups_with_positive);
}

static void print_label(const char *data, const sb_evaluation *e, int64_t label,
                        const sb_label_stats *stats)
{
    const sb_metrics *m = &e->labels[label];
    bool has_metrics = !isnan(stats->mean);
    bool lacks_auc = has_metrics && e->kinds[label] != SB_LABEL_AMOUNT && isnan(m->auc);
    if (has_metrics && e->top > 0) {
        print_within_groups(data, e, label);
    }
    if (has_metrics && !lacks_auc) {
        print_title(stdout, data, e, m);
        printf(": %s\n", other_figures(m, stats).text);
    }
    print_title(stdout, data, e, m);
    printf(": %s on %" PRId64, main_figures(m).text, stats->samples);
    if (stats->samples < e->samples) {
        printf(" of %" PRId64, e->samples);
    }
    printf(" samples%s\n", lacks_auc ? "; no AUC, as all have the same label" : "");
}

void print_metrics(const char *data, const sb_evaluation *e, const sb_label_stats *stats)
{
    if (e->ungrouped_samples > 0) {
        printf("%s: %" PRId64 " sample%s in no group\n", data, e->ungrouped_samples,
               e->ungrouped_samples == 1 ? " is" : "s are");
    }
    for (int64_t label = 0; label < e->label_count; label++) {
        print_label(data, e, label, &stats[label]);
    }
}

void print_summary(const sb_train_result *result, const char *folder)
{
    int64_t first_step =
        result->resumed_from_step ? result->resumed_from_step : result->continued_from_step;
    if (result->steps > first_step) {
        print_breakdown(&result->breakdown);
        print_loss_curve(&result->curve, first_step + 1, result->steps);
        print_row_counts(&result->rows);
        print_cuts(&result->cuts);
        printf("trained on %" PRId64 " samples in %" PRId64 " steps, at %.0f samples/s\n",
               result->samples, result->steps - result->continued_from_step, result->samples_per_s);
    } else {
        printf("the run has had all its %" PRId64 " steps\n", result->steps);
    }
    if (result->has_report) {
        printf("report: %s/report.html\n", folder);
    }
    if (result->ending != SB_ENDED_AS_PLANNED) {
        printf("ended as %s\n", result->ending == SB_ENDED_AT_TARGET
                                    ? "the AUC reached train.target_auc"
                                    : "train.patience evaluations brought no gain");
    }
    if (result->eval.samples > 0 && result->eval.step != result->steps) {
        printf("the best model is that of step %" PRId64 ", which predict and export take\n",
               result->eval.step);
    }
    if (result->eval.samples == 0) {
        printf("not evaluated: the job has no data.eval or data.eval_fraction\n");
    }
    print_metrics("eval", &result->eval, result->eval_labels);
    print_metrics("test", &result->test, result->test_labels);
}
