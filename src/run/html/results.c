/* The sections on what came of a run: its metrics, its warnings and its data. */
#include <math.h>

#include "run/html/sections.h"

enum { MAX_WARNINGS = 30 };

/* Keys of the summary. */
static const char *const EVALUATIONS[] = {"eval", "test"};

/* Whether the label is of a kind that has the metric, even if the data gave it no value. */
static bool has_metric(const finished_run *run, int64_t label, const shown_metric *m)
{
    bool has = false;
    for (int i = 0; i < COUNT_OF(EVALUATIONS); i++) {
        const json_t *evaluation = json_object_get(run->summary, EVALUATIONS[i]);
        has |= json_object_get(run_label_metrics(run, evaluation, label), m->key) != NULL;
    }
    return has;
}

static bool has_column(const finished_run *run, const shown_metric *m)
{
    bool has = false;
    for (int64_t label = 0; label < run_label_count(run); label++) {
        has |= has_metric(run, label, m);
    }
    return has;
}

static void write_tiles(FILE *to, const finished_run *run, const json_t *eval, const json_t *test,
                        bool are_within_groups)
{
    fputs("<dl class=\"tiles\">\n", to);
    for (const shown_metric *m = SHOWN_METRICS; m < SHOWN_METRICS + SHOWN_METRIC_COUNT; m++) {
        if (m->is_within_groups != are_within_groups || !has_metric(run, 0, m)) {
            continue;
        }
        fprintf(to, "<div><dt>%s</dt><dd class=\"figure\">%s</dd>", m->title,
                text_of_metric(number_at(json_is_object(eval) ? eval : test, m->key)).text);
        if (json_is_object(eval) && json_is_object(test)) {
            fprintf(to, "<dd>test <b>%s</b></dd>", text_of_metric(number_at(test, m->key)).text);
        }
        fprintf(to, "<dd class=\"hint\">%s</dd></div>\n", m->hint);
    }
    fputs("</dl>\n", to);
}

static void write_headline(FILE *to, const finished_run *run, const json_t *eval,
                           const json_t *test)
{
    const json_t *shown = json_is_object(eval) ? eval : test;
    double labelled = run_label_samples(run, shown, 0);
    bool lacks_auc = isnan(number_at(shown, "auc")) && !isnan(number_at(shown, "logloss"));
    fprintf(to, "<p>The model of step %s, predicting ",
            text_of_count(number_at(shown, "step")).text);
    html_name(to, run_label(run, 0));
    fprintf(to, " on %s %s rows%s.%s</p>\n", text_of_count(labelled).text,
            shown == eval ? "eval" : "test",
            labelled < number_at(shown, "samples") ? " that have this label" : "",
            lacks_auc ? " All have the same label, so there is no AUC." : "");
    write_tiles(to, run, eval, test, false);
    if (run->job->data.eval_group) {
        fprintf(to, "<p>Within %s groups by ", text_of_count(number_at(shown, "groups")).text);
        html_name(to, run->job->data.eval_group);
        fprintf(to, ". NDCG and recall are of a group's top %s.</p>\n",
                text_of_count(number_at(shown, "top")).text);
        write_tiles(to, run, eval, test, true);
    }
}

static void write_label_row(FILE *to, const finished_run *run, int64_t label, const char *rows)
{
    const json_t *evaluation = json_object_get(run->summary, rows);
    const json_t *metrics = run_label_metrics(run, evaluation, label);
    if (!json_is_object(metrics)) {
        return;
    }
    fputs("<tr><th>", to);
    html_name(to, run_label(run, label));
    fprintf(to, "</th><td class=\"words\">%s</td><td>%s</td>", rows,
            text_of_count(run_label_samples(run, evaluation, label)).text);
    for (const shown_metric *m = SHOWN_METRICS; m < SHOWN_METRICS + SHOWN_METRIC_COUNT; m++) {
        if (has_column(run, m)) {
            fprintf(to, "<td>%s</td>",
                    has_metric(run, label, m) ? text_of_metric(number_at(metrics, m->key)).text
                                              : "");
        }
    }
    fputs("</tr>\n", to);
}

static void write_labels(FILE *to, const finished_run *run)
{
    fputs("<div class=\"table\"><table>\n<thead><tr><th>Label</th><th "
          "class=\"words\">Rows</th><td>Count</td>",
          to);
    for (const shown_metric *m = SHOWN_METRICS; m < SHOWN_METRICS + SHOWN_METRIC_COUNT; m++) {
        if (has_column(run, m)) {
            fprintf(to, "<td>%s</td>", m->title);
        }
    }
    fputs("</tr></thead>\n", to);
    for (int64_t label = 0; label < run_label_count(run); label++) {
        for (int i = 0; i < COUNT_OF(EVALUATIONS); i++) {
            write_label_row(to, run, label, EVALUATIONS[i]);
        }
    }
    fputs("</table></div>\n", to);
}

void section_results(FILE *to, const finished_run *run)
{
    const json_t *eval = json_object_get(run->summary, "eval");
    const json_t *test = json_object_get(run->summary, "test");
    html_begin_section(to, "Results");
    if (json_is_object(eval) || json_is_object(test)) {
        write_headline(to, run, eval, test);
        if (run_label_count(run) > 1) {
            write_labels(to, run);
        }
    } else {
        fputs("<p>The model was not evaluated. For metrics, give the job <code>data.eval</code> or "
              "<code>data.eval_fraction</code>.</p>\n",
              to);
    }
    html_end_section(to);
}

void section_warnings(FILE *to, const finished_run *run)
{
    const json_t *warnings = json_object_get(run->summary, "warnings");
    size_t count = json_array_size(warnings);
    if (count == 0) {
        return;
    }
    html_begin_section(to, "Warnings");
    fputs("<ul class=\"warnings\">\n", to);
    for (size_t i = 0; i < count && i < MAX_WARNINGS; i++) {
        fputs("<li>", to);
        html_text(to, json_string_value(json_array_get(warnings, i)), STATUS_MESSAGE_BYTES);
        fputs("</li>\n", to);
    }
    fputs("</ul>\n", to);
    if (count > MAX_WARNINGS) {
        fprintf(to, "<p><code>summary.json</code> has %s more.</p>\n",
                text_of_count((double)(count - MAX_WARNINGS)).text);
    }
    html_end_section(to);
}

static void write_cuts(FILE *to, const json_t *cuts)
{
    fputs("<p>The latest rows by ", to);
    html_name(to, text_at(cuts, "column"));
    fputs(" are held out: eval rows from ", to);
    html_name(to, text_at(cuts, "eval_from"));
    if (text_at(cuts, "test_from")) {
        fputs(", and test rows from ", to);
        html_name(to, text_at(cuts, "test_from"));
    }
    fputs(".</p>\n", to);
}

void section_data(FILE *to, const finished_run *run)
{
    enum { USED_KINDS = 3 };
    static const struct {
        const char *key;
        const char *title;
    } kinds[] = {{"train_rows", "<i class=\"c0\"></i>Training rows"},
                 {"eval_rows", "<i class=\"c1\"></i>Eval rows"},
                 {"test_rows", "<i class=\"c2\"></i>Test rows"},
                 {"dropped_rows", "Dropped for their labels"},
                 {"bad_rows", "Bad rows"}};
    const json_t *counts = json_object_get(run->summary, "data");
    const json_t *cuts = json_object_get(run->summary, "split");
    double used = 0;
    html_begin_section(to, "Data");
    if (json_is_object(cuts)) {
        write_cuts(to, cuts);
    }
    for (int i = 0; i < USED_KINDS; i++) {
        used += number_at(counts, kinds[i].key);
    }
    fputs("<div class=\"bar\">", to);
    for (int i = 0; i < USED_KINDS; i++) {
        html_bar_part(to, i, number_at(counts, kinds[i].key) / used);
    }
    fputs("</div>\n<dl class=\"facts listed\">\n", to);
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        html_fact(to, kinds[i].title, text_of_count(number_at(counts, kinds[i].key)).text);
    }
    fputs("</dl>\n", to);
    html_end_section(to);
}
