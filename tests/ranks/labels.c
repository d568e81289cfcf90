/* Labels that are amounts or probabilities, that some rows lack, or that are given another. */
#include <stdio.h>

#include "ranks/data.h"

#define JOB(data) "data: {train: d.csv, " data "}\ntables: [{name: c, dim: 1}]"
#define SQUARED "label: {column: y, loss: squared}"
#define POISSON "label: {column: y, loss: poisson}"
#define FUNNEL "label: [{column: z, given: x}, y, {column: x, given: y}]"

/* As in "1 2.5; 0 -; ", with a dash where a row lacks a label. */
static const char *labels_of(const corpus *c)
{
    static char text[256];
    sb_matrix labels = batch_of_all(c, &c->splits.train)->labels;
    FILE *to = fmemopen(text, sizeof text, "w");
    for (int64_t i = 0; i < labels.rows * labels.columns; i++) {
        if (isnan(labels.data[i])) {
            fputc('-', to);
        } else {
            fprintf(to, "%g", labels.data[i]);
        }
        fputs((i + 1) % labels.columns ? " " : "; ", to);
    }
    fclose(to);
    return text;
}

static sb_status load_checked(const char *job_text, corpus *c)
{
    SB_TRY(load_corpus(job_text, c));
    return corpus_check(&test_memory, NULL, c);
}

static void cells_give_labels_in_their_own_unit(void)
{
    const char *const cases[][3] = {
        {JOB(SQUARED), "y,c\n4.5,a\n-1,a\n0,a\n1e12,a\n", "4.5; -1; 0; 1e+12; "},
        {JOB(POISSON), "y;c\n2,5;a\n0;a\n1,500;a\n", "2.5; 0; 1.5; "},
        {JOB("label: y"), "y;c\n0,125;a\nyes;a\n0;a\n", "0.125; 1; 0; "},
        {JOB("label: y, missing: NA"), "y,c\n1,a\n,a\nNA,a\n0,a\n", "1; 0; "},
        {JOB("label: [y, x], negative: view"), "y,x,c\nbuy,,a\n,view,a\n,,a\nview,buy,a\n",
         "1 -; - 0; 0 1; "},
        {JOB("label: [y, x], missing: NA, drop_labels: NA"), "y,x,c\n1,NA,a\n0,1,a\n1,0,a\n",
         "0 1; 1 0; "},
        {JOB("label: {column: y, empty: 0}, missing: NA"), "y,c\n1,a\n,a\nNA,a\n", "1; 0; 0; "},
        {JOB("label: {column: y, loss: squared, empty: 0.5}, decimal_mark: comma"),
         "y;c\n1,5;a\n;a\n", "1.5; 0.5; "},
        {JOB("label: [y, {column: x, loss: squared}], threshold: 4, drop_labels: 3"),
         "y,x,c\n5,3,a\n3,1,a\n1,7,a\n", "1 3; 0 7; "},
        {JOB(FUNNEL ", drop_labels: -9"),
         "y,x,z,c\n0,1,1,a\n0,-9,?,a\n1,0,?,a\n1,,1,a\n1,1,1,a\n1,1,0,a\n",
         "- 0 -; - 0 -; - 1 0; - 1 -; 1 1 1; 0 1 1; "},
    };
    corpus c;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("d.csv", cases[i][1]);
        MUST(load_checked(cases[i][0], &c));
        CU_ASSERT_STRING_EQUAL(labels_of(&c), cases[i][2]);
    }
}

static void a_row_with_no_label_stays_for_a_history(void)
{
    corpus c;
    write_text("d.csv", "y,c,user,t\n1,a,u,1\n,b,u,2\n0,a,u,3\n");
    MUST(load_checked("data: {train: d.csv, label: y, history: [{of: c, by: user, time: t}]}\n"
                      "tables: [{name: c, dim: 1, features: [c, history]}]",
                      &c));
    CU_ASSERT_STRING_EQUAL(labels_of(&c), "1; -; 0; ");
}

static void empty_labels_are_counted_only_where_they_apply(void)
{
    corpus c;
    write_text("d.csv", "y,x,c\n0,,a\n1,,a\n,1,a\n1,1,a\n1,,a\n1,0,a\n");
    MUST(load_checked(JOB("label: [y, {column: x, given: y}]"), &c));
    assert_warns(&c, "\"y\" is empty in 1 row,");
    assert_warns(&c, "\"x\" is empty in 2 rows,");
    assert_warns(&c, "d.csv:3 on");
    CU_ASSERT_EQUAL(corpus_row_counts(&c).dropped, 1);
}

static void labels_that_would_mislead_are_refused(void)
{
    const char *const cases[][3] = {
        {JOB("label: y"), "y,c\n1,a\n4,a\n", "loss: squared}, or else set data.threshold"},
        {JOB("label: y"), "y,c\n1,a\nNA,a\n", "list it under data.missing"},
        {JOB("label: y"), "y,c\n0.5,a\n-1,a\n", "d.csv:3: column \"y\": the labels hold both prob"},
        {JOB("label: y"), "y,c\n1,a\n,b\n1,a\n", "write label: {column: y, empty: 0}"},
        {JOB("label: y, missing: NA, negative: NA"), "y,c\n1,a\nNA,b\n",
         "as in label: {column: y, empty: 0}"},
        {JOB("label: {column: y, empty: 2}"), "y,c\n1,a\n,b\n", "its key empty: \"2\" is not"},
        {JOB(POISSON), "y,c\n1,a\n,b\n1,a\n", "are 1 or empty"},
        {JOB(SQUARED), "y,c\n1e12,a\n1e12,b\n", "all labels to train on are 1e+12"},
        {JOB(POISSON), "y,c\n1,a\n-2,a\n", "d.csv:3: column \"y\": \"-2\" is negative"},
        {JOB(SQUARED), "y,c\n1,a\nnan,a\n", "d.csv:3: column \"y\": \"nan\" is not a number"},
        {JOB(SQUARED), "y,c\n1,a\n-inf,a\n", "d.csv:3: column \"y\": \"-inf\" is not a number"},
        {JOB(SQUARED), "y,c\n1,a\n1e31,a\n", "d.csv:3: column \"y\": \"1e31\" is beyond the limit"},
        {JOB(SQUARED), "y;c\n1;a\n1.500;a\n", "d.csv:3: a number like 1.500"},
        {JOB(SQUARED), "c,y\na,1\na\n", "d.csv:3: the row has 1 cells"},
        {JOB("label: [y, x]"), "y,x,c\n1,,a\n0,,a\n", "no row to train on has the label \"x\""},
        {JOB("label: [y, x], split_by: t, eval_fraction: 0.5"),
         "y,x,t,c\n1,,1,a\n0,,2,a\n1,1,3,a\n0,0,4,a\n", "no row to train on has the label \"x\""},
        {JOB(FUNNEL), "y,x,z,c\n0.5,1,1,a\n", "d.csv:2: column \"x\": is given \"y\", which must"},
    };
    corpus c;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("d.csv", cases[i][1]);
        ASSERT_REFUSED(load_checked(cases[i][0], &c), cases[i][2]);
    }
}

static void keys_that_contradict_each_other_are_refused(void)
{
    const char *const cases[][2] = {
        {JOB("label: {column: y, loss: squared, threshold: 4}"), "is an amount by loss: squared"},
        {JOB("label: {column: y, loss: poisson, negative: 0}"), "is an amount by loss: poisson"},
        {JOB(SQUARED ", threshold: 4"), "the job has only amounts"},
        {JOB(SQUARED ", drop_labels: -1"), "the job has only amounts"},
        {JOB("label: {column: y, given: y}"), "depend on itself"},
        {JOB("label: [{column: z, given: x}, {column: x, given: y}, {column: y, given: x}]"),
         "label \"x\": given: \"y\" makes the label depend on itself"},
        {JOB("label: {column: y, given: x}"), "no label is called \"x\""},
        {JOB("label: [{column: y, given: x}, {column: x, loss: poisson}]"), "\"x\" is an amount"},
    };
    const sb_job *job = NULL;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_REFUSED(job_parse(&test_memory, "job", span_of(cases[i][0]), NULL, &job),
                       cases[i][1]);
    }
}

/* The rows that count have 1e7 plus 2, 4, 4, 4, 5, 5, 7 and 9. */
static void an_amount_is_measured_on_the_training_rows_that_have_it(void)
{
    corpus c;
    write_text("d.csv", "y,x,t,c\n1,10000002,1,a\n1,10000004,1,a\n1,10000004,1,a\n1,10000004,1,a\n"
                        "0,1,1,a\n1,,1,a\n1,10000005,1,a\n1,10000005,1,a\n1,10000007,1,a\n"
                        "1,10000009,1,a\n1,3,2,a\n0,3,2,a\n");
    MUST(load_checked(
        JOB("label: [y, {column: x, loss: squared, given: y}], split_by: t, eval_fraction: 0.17"),
        &c));
    CU_ASSERT_EQUAL(c.labels.spreads[1].count, 8);
    CU_ASSERT_DOUBLE_EQUAL(c.labels.spreads[1].mean, 10000005, 1e-6);
    CU_ASSERT_DOUBLE_EQUAL(c.labels.spreads[1].deviation, 2, 1e-6);
}

static void write_ratings(const char *name, int first, int end)
{
    FILE *to = fopen(test_path(name), "w");
    fputs("y,c\n", to);
    for (int i = first; i < end; i++) {
        fprintf(to, "%d,%d\n", 2 + i % 4, i);
    }
    fclose(to);
}

static void a_wild_amount_is_named_unless_its_weight_is_zero(void)
{
    corpus c;
    FILE *to = fopen(test_path("d.csv"), "w");
    fputs("y,w,c\n-9999,0,a\n", to);
    for (int i = 0; i < 200; i++) {
        fprintf(to, "%d,%d,a\n", i % 2, 1 + i % 2);
    }
    fclose(to);
    MUST(load_checked(JOB(SQUARED), &c));
    assert_warns(&c, "\"y\" is about -9999 in one training row");
    MUST(load_checked(JOB(SQUARED ", weight: w"), &c));
    CU_ASSERT_EQUAL(c.data_warnings.warnings.count, 0);
    CU_ASSERT_DOUBLE_EQUAL(c.labels.spreads[0].mean, 0.5, 1e-9);
}

static void training_rows_with_amounts_are_recognised_in_an_eval_file(void)
{
    corpus c;
    write_ratings("d.csv", 0, 400);
    write_ratings("e.csv", 400, 600);
    MUST(load_checked(JOB(SQUARED ", eval: e.csv"), &c));
    write_ratings("f.csv", 250, 450);
    ASSERT_REFUSED(load_checked(JOB(SQUARED ", eval: f.csv"), &c),
                   "f.csv: has rows that the model");
}

const CU_TestInfo LABEL_TESTS[] = {
    TEST(cells_give_labels_in_their_own_unit),
    TEST(a_row_with_no_label_stays_for_a_history),
    TEST(empty_labels_are_counted_only_where_they_apply),
    TEST(labels_that_would_mislead_are_refused),
    TEST(keys_that_contradict_each_other_are_refused),
    TEST(an_amount_is_measured_on_the_training_rows_that_have_it),
    TEST(a_wild_amount_is_named_unless_its_weight_is_zero),
    TEST(training_rows_with_amounts_are_recognised_in_an_eval_file),
    CU_TEST_INFO_NULL,
};
