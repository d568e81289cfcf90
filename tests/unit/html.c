/* The report's page: its text, its axes, its curves, and its size for a large run. */
#include <math.h>

#include "base/writer.h"
#include "job/metrics.h"
#include "run/html/history.h"
#include "run/html/page.h"
#include "support/planning.h"

static const char *printed_by(text_writer *writer, const void *subject)
{
    span text;
    MUST(write_to_text(&test_memory, writer, subject, &text));
    return text.data;
}

static bool write_start(FILE *to, const void *text)
{
    html_text(to, text, 8);
    return true;
}

static void text_stays_text_and_is_cut_between_characters(void)
{
    CU_ASSERT_STRING_EQUAL(printed_by(write_start, "<a \"&'>\033"),
                           "&#60;a &#34;&#38;&#39;&#62;&#xfffd;");
    CU_ASSERT_STRING_EQUAL(printed_by(write_start, "1234567\303\251x"), "1234567\303\251&hellip;");
    CU_ASSERT_STRING_EQUAL(text_of_count(1234567).text, "1,234,567");
    CU_ASSERT_STRING_EQUAL(text_of_count(999).text, "999");
}

static bool write_labels(FILE *to, const void *subject)
{
    axis a = *(const axis *)subject;
    for (int i = 0; i < axis_tick_count(a); i++) {
        fprintf(to, "%s%s", i ? " " : "", axis_label(a, axis_tick(a, i)).text);
    }
    return true;
}

static void ticks_are_round(void)
{
    const struct {
        axis a;
        const char *labels;
    } cases[] = {{axis_around(0.612, 0.789), "0.60 0.65 0.70 0.75 0.80"},
                 {axis_around(0, 0.3), "0 0.05 0.10 0.15 0.20 0.25 0.30"},
                 {axis_around(1, 1), "0.94 0.96 0.98 1.00 1.02 1.04 1.06"},
                 {axis_around(0, 0), "0 0.2 0.4 0.6 0.8 1.0"},
                 {axis_around(0.7, 3.1e20), "0 1e+20 2e+20 3e+20 4e+20"},
                 {axis_of_steps(0, 1), "0 1"},
                 {axis_of_steps(40, 252), "50 100 150 200 250"},
                 {axis_of_steps(0, 25000), "0 5k 10k 15k 20k 25k"},
                 {axis_of_steps(0, 1e6), "0 0.2M 0.4M 0.6M 0.8M 1.0M"},
                 {axis_of_steps(1e6, 1e6 + 2), "1000000 1000001 1000002"}};
    for (int i = 0; i < COUNT_OF(cases); i++) {
        CU_ASSERT_STRING_EQUAL(printed_by(write_labels, &cases[i].a), cases[i].labels);
    }
}

static void an_axis_holds_its_values_and_has_distinct_labels(void)
{
    dice d = {.seed = 1};
    for (int round = 0; round < 2000; round++) {
        double least = (double)roll(&d, 1000) * pow(10, (double)roll(&d, 30) - 15);
        double most = least + (double)roll(&d, 1000) * pow(10, (double)roll(&d, 30) - 15);
        axis a = axis_around(least, most);
        int count = axis_tick_count(a);
        CU_ASSERT(axis_percent(a, least) > -0.01 && axis_percent(a, most) < 100.01);
        CU_ASSERT(count >= 2 && count <= 8);
        for (int i = 1; i < count; i++) {
            CU_ASSERT_STRING_NOT_EQUAL(axis_label(a, axis_tick(a, i - 1)).text,
                                       axis_label(a, axis_tick(a, i)).text);
        }
    }
}

static finished_run new_run(const char *summary)
{
    finished_run run = {.name = "run", .curve = NEW(sb_loss_curve, 1)};
    json_t *parsed = NULL;
    MUST(json_parse(&test_memory, span_of(summary), &parsed));
    MUST(job_parse(&test_memory, "the test",
                   span_of("data: {train: t.csv, label: y, eval_fraction: 0.1}\n"
                           "tables: [{name: user, dim: 1}]\ntrain: {patience: 9}"),
                   NULL, &run.job));
    run.summary = parsed;
    return run;
}

static const run_history *history_of(const finished_run *run)
{
    run_history *history = NEW(run_history, 1);
    history_read(run, history);
    return history;
}

/* The loss falls evenly from 1 to 0, and every other AUC is unknown. */
static bool write_million_steps(FILE *to, const void *unused)
{
    (void)unused;
    for (int step = 100; step <= 1000000; step += 100) {
        fprintf(to, "{\"step\": %d, \"loss\": %g, \"eval\": {\"step\": %d, \"auc\": %s}}\n", step,
                1 - (step - 50) * 1e-6, step, step % 200 ? "null" : "0.6");
    }
    return true;
}

static finished_run new_long_run(void)
{
    finished_run run = new_run("{\"steps\": 1000000, \"continued_from_step\": 0, "
                               "\"eval\": {\"step\": 123400, \"auc\": 0.9, \"logloss\": null}}");
    run.metrics = span_of(printed_by(write_million_steps, NULL));
    return run;
}

static void a_long_curve_is_thinned_and_keeps_its_best_evaluation(void)
{
    finished_run run = new_long_run();
    const run_history *h = history_of(&run);
    const chart_series *auc = &h->evaluations[0][0];
    int best_count = 0;
    CU_ASSERT(h->loss.count == MAX_SERIES_POINTS && auc->count == MAX_SERIES_POINTS);
    for (int i = 0; i < MAX_SERIES_POINTS; i++) {
        chart_point p = h->loss.points[i];
        double start = i ? h->loss.points[i - 1].x : 0;
        CU_ASSERT_DOUBLE_EQUAL(p.y, 1 - (start + p.x) / 2 * 1e-6, 1e-6);
        best_count += auc->points[i].x == 123400 && auc->points[i].y == 0.9;
    }
    CU_ASSERT(best_count == 1 && h->evaluations[SHOWN_LOGLOSS][0].count == 0);
}

static void a_resumed_run_has_its_earlier_lines_and_then_its_finer_curve(void)
{
    finished_run run = new_run("{\"steps\": 203, \"continued_from_step\": 40}");
    run.metrics = span_of("{\"step\": 100, \"loss\": 9}\nno JSON\n{\"step\": 200, \"loss\": 8}\n"
                          "{\"step\": 203, \"loss\": 2}");
    run.curve = &(sb_loss_curve){3, {3, 2, 1}};
    run.curve_start = 200;
    const chart_series *loss = &history_of(&run)->loss;
    const double expected[] = {100, 9, 200, 8, 201, 3, 202, 2, 203, 1};
    CU_ASSERT_EQUAL(loss->count, 5);
    for (int64_t i = 0; i < 5; i++) {
        CU_ASSERT(loss->points[i].x == expected[2 * i] && loss->points[i].y == expected[2 * i + 1]);
    }
}

static void without_patience_the_best_evaluation_is_found_by_best_by(void)
{
    finished_run run =
        new_run("{\"steps\": 30, \"eval\": {\"step\": 30, \"auc\": 0.6, \"logloss\": 0.5}}");
    sb_job job = *run.job;
    job.train.patience = 0;
    run.job = &job;
    CU_ASSERT_EQUAL(history_of(&run)->best_step, 0);
    run.metrics = span_of("{\"eval\": {\"step\": 10, \"auc\": 0.7, \"logloss\": 0.6}}\n"
                          "{\"eval\": {\"step\": 20, \"auc\": null, \"logloss\": 0.4}}\n");
    CU_ASSERT_EQUAL(history_of(&run)->best_step, 10);
    job.train.best_by = BEST_BY_LOGLOSS;
    CU_ASSERT_EQUAL(history_of(&run)->best_step, 20);
}

static void every_metric_is_shown(void)
{
    for (const metric *m = METRICS; m->name; m++) {
        int count = 0;
        for (const shown_metric *s = SHOWN_METRICS; s < SHOWN_METRICS + SHOWN_METRIC_COUNT; s++) {
            count += strcmp(s->key, m->name) == 0 && s->is_within_groups == m->is_within_groups;
        }
        CU_ASSERT_EQUAL(count, 1);
    }
}

static void the_page_of_a_large_run_is_small(void)
{
    enum { TABLES = 2000, RANKS = 300 };
    finished_run run = new_long_run();
    sb_table *tables = NEW(sb_table, TABLES);
    json_t *warnings = json_array();
    for (int i = 0; i < TABLES; i++) {
        tables[i] = (sb_table){.rows = 1000 + i, .sharding = SB_SHARDING_TABLE_WISE};
        warnings = json_push(warnings, json_sprintf("warning %0200d", i));
    }
    json_object_set_new((json_t *)run.summary, "warnings", warnings);
    plan p = new_plan(new_request(tables, TABLES, (setting){.ranks = RANKS}));
    span text;
    run.plan = &p;
    MUST(page_of_run(&test_memory, &run, &text));
    CU_ASSERT(text.length < 50000);
    CU_ASSERT(strstr(text.data, ">t1999<") && strstr(text.data, ">t1970<") &&
              !strstr(text.data, ">t1969<"));
    CU_ASSERT(strstr(text.data, "&ndash;299<") && strstr(text.data, "has 1,970 more"));
    CU_ASSERT(strstr(text.data, "best: step 123,400") && !strstr(text.data, "nan"));
}

const CU_TestInfo HTML_TESTS[] = {
    TEST(text_stays_text_and_is_cut_between_characters),
    TEST(ticks_are_round),
    TEST(an_axis_holds_its_values_and_has_distinct_labels),
    TEST(a_long_curve_is_thinned_and_keeps_its_best_evaluation),
    TEST(a_resumed_run_has_its_earlier_lines_and_then_its_finer_curve),
    TEST(without_patience_the_best_evaluation_is_found_by_best_by),
    TEST(every_metric_is_shown),
    TEST(the_page_of_a_large_run_is_small),
    CU_TEST_INFO_NULL,
};
