/* Which rows data.split_by holds out. In every file, a row with a higher number is no earlier. */
#include <stdio.h>
#include <stdlib.h>

#include "ranks/numbered_rows.h"

#define BY_TIME "label: y, split_by: time, eval_fraction: 0.2, test_fraction: 0.1"
#define JOB(files, keys) "data: {train: " files ", " keys "}" TABLES

typedef void time_printer(FILE *out, int row);

static void print_seconds(FILE *out, int row)
{
    fprintf(out, "%d", 1700000000 + 97 * row);
}

/* A stride that shares no factor with the number of rows shuffles them. */
static void write_log(const char *name, range rows, int stride, time_printer *print_time)
{
    FILE *out = fopen(test_path(name), "w");
    fprintf(out, "y,user,row,time\n");
    for (int i = 0; i < range_size(rows); i++) {
        int row = (int)(rows.begin + (int64_t)i * stride % range_size(rows));
        fprintf(out, "%d,u%d,%d,", row % 3 == 0, row % 7, row);
        print_time(out, row);
        fprintf(out, "\n");
    }
    fclose(out);
}

/* The corpus has just these rows, and each is in one split. */
static bool is_cut_at(const corpus *c, range rows, int eval_from, int test_from)
{
    const uint8_t *bits = find_splits(c);
    bool is_cut = true;
    for (int row = 0; row < ROWS; row++) {
        split s = row >= test_from ? SPLIT_TEST : row >= eval_from ? SPLIT_EVAL : SPLIT_TRAIN;
        is_cut &= bits[row] == range_holds(rows, row) << s;
    }
    return is_cut;
}

static const range ALL = {0, ROWS};

static void print_both_signs(FILE *out, int row)
{
    fprintf(out, "%de%d", row - 2500, abs(row - 2500) / 10);
}

/* The cuts fall between adjacent doubles, and the first row lies far from the others. */
static void print_adjacent(FILE *out, int row)
{
    fprintf(out, "%.17g", row == 0 ? 1 : 1.03 + row * 0x1p-52);
}

static void print_zoned(FILE *out, int row)
{
    fprintf(out, "2024-02-01T12:00:%02d-%02d:%02d", row % 60, row / 3600, row / 60);
}

static void the_latest_rows_of_all_files_are_held_out(void)
{
    time_printer *const kinds[] = {print_seconds, print_both_signs, print_adjacent, print_zoned};
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        corpus c;
        write_log("late.csv", (range){2200, ROWS}, 7, kinds[i]);
        write_log("early.csv", (range){0, 2200}, 13, kinds[i]);
        MUST(load_corpus(JOB("[late.csv, early.csv]", BY_TIME ", group_by: user"), &c));
        CU_ASSERT(is_cut_at(&c, ALL, 2100, 2700) && c.data_warnings.warnings.count == 0);
    }
}

static void the_cuts_are_told_as_values(void)
{
    corpus c;
    write_log("t.csv", ALL, 1, print_seconds);
    MUST(load_corpus(JOB("t.csv", BY_TIME), &c));
    sb_cuts told = value_cuts_describe(&c.splits.cuts);
    CU_ASSERT_STRING_EQUAL(told.eval_from, "1700203700 (2023-11-17 06:48:20)");
    CU_ASSERT_STRING_EQUAL(told.test_from, "1700261900 (2023-11-17 22:58:20)");
    told = value_cuts_describe(&(value_cuts){"day", .eval_from = -2.5, .test_from = 20240131});
    CU_ASSERT_STRING_EQUAL(told.eval_from, "-2.5");
    CU_ASSERT_STRING_EQUAL(told.test_from, "20240131");
}

static int rows_in_a_day;

static void print_day(FILE *out, int row)
{
    fprintf(out, "2024-02-%02d", 1 + row / rows_in_a_day);
}

static sb_status load_days(int day_rows, const char *job_text, corpus *c)
{
    rows_in_a_day = day_rows;
    write_log("t.csv", ALL, 7, print_day);
    return load_corpus(job_text, c);
}

static void rows_with_equal_values_stay_together(void)
{
    static const struct {
        int day_rows;
        int eval_from;
        int test_from;
    } cases[] = {{130, 2080, 2730}, {400, 2000, 2800}, {1499, 1499, 2998}, {1000, 1000, 2000}};
    corpus c;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        MUST(load_days(cases[i].day_rows, JOB("t.csv", BY_TIME), &c));
        CU_ASSERT(is_cut_at(&c, ALL, cases[i].eval_from, cases[i].test_from));
    }
    assert_warns(&c, "1000 test rows where the fraction asks for 300");
    MUST(load_days(1500, JOB("t.csv", "label: y, split_by: time, eval_fraction: 0.9"), &c));
    CU_ASSERT(is_cut_at(&c, ALL, 1500, ROWS));
}

static void print_signed_zero(FILE *out, int row)
{
    fputs(row % 2 ? "0.0" : "-0.0", out);
}

static void print_late_seconds(FILE *out, int row)
{
    if (row >= 1000) {
        print_seconds(out, row);
    }
}

static void too_few_values_are_refused(void)
{
    corpus c;
    ASSERT_REFUSED(load_days(ROWS, JOB("t.csv", BY_TIME), &c), "\"time\" has only one value");
    ASSERT_REFUSED(load_days(1500, JOB("t.csv", BY_TIME), &c), "\"time\" has only two values");
    write_log("zeros.csv", ALL, 1, print_signed_zero);
    write_log("empty.csv", (range){0, 1000}, 1, print_late_seconds);
    ASSERT_REFUSED(load_corpus(JOB("[zeros.csv, empty.csv]", BY_TIME), &c), "only one value");
    ASSERT_REFUSED(load_corpus(JOB("empty.csv", BY_TIME), &c), "is empty in all training files");
}

static void rows_with_no_value_are_trained_on(void)
{
    corpus c;
    write_log("t.csv", ALL, 7, print_late_seconds);
    MUST(load_corpus(JOB("t.csv", BY_TIME), &c));
    CU_ASSERT(is_cut_at(&c, ALL, 2400, 2800));
    assert_warns(&c, "\"time\" is empty in 1000 rows");
}

static void held_out_rows_add_nothing_to_the_codebook(void)
{
    corpus c;
    write_log("t.csv", ALL, 7, print_seconds);
    MUST(load_corpus(
        "data: {train: t.csv, dense: [row], dense_transform: none, standardize: true, " BY_TIME
        "}\ntables: [{name: time, dim: 1}]",
        &c));
    CU_ASSERT_EQUAL(c.decoder.codebook.vocabularies[0].codes.count, 2100);
    CU_ASSERT_EQUAL(c.decoder.codebook.dense.means[0], 1049.5);
}

static void a_resumed_run_has_the_same_split(void)
{
    for (int day_rows = 110; day_rows < 1500; day_rows += 170) {
        corpus first;
        corpus again;
        MUST(load_days(day_rows, JOB("t.csv", BY_TIME), &first));
        predecessor before = {&first.job, &first.splits.lineage, .is_resumed = true};
        MUST(load_corpus_after(&before, test_path("job.yaml"), &again));
        CU_ASSERT(memcmp(find_splits(&first), find_splits(&again), ROWS) == 0);
        CU_ASSERT_EQUAL(first.data_warnings.warnings.count, again.data_warnings.warnings.count);
    }
}

static void write_days(void)
{
    write_log("1.csv", (range){0, 1000}, 1, print_seconds);
    write_log("2.csv", (range){1000, 2000}, 1, print_seconds);
    write_log("3.csv", (range){2000, ROWS}, 1, print_seconds);
}

static void a_continued_run_trains_on_the_rows_that_are_no_longer_the_latest(void)
{
    corpus days[3];
    write_days();
    MUST(load_corpus(JOB("1.csv", BY_TIME), &days[0]));
    MUST(load_after(&days[0], JOB("[1.csv, 2.csv]", BY_TIME), &days[1]));
    CU_ASSERT(is_cut_at(&days[1], (range){0, 2000}, 1400, 1800));
    pass_through_an_export(&days[1]);
    MUST(load_after(&days[1], JOB("[2.csv, 3.csv]", BY_TIME), &days[2]));
    CU_ASSERT(is_cut_at(&days[2], (range){1000, ROWS}, 2400, 2800));
    CU_ASSERT(days[1].data_warnings.warnings.count + days[2].data_warnings.warnings.count == 0);
}

static void a_continued_run_holds_out_only_rows_after_the_horizon(void)
{
    corpus first;
    corpus between;
    corpus later;
    write_days();
    write_log("shuffled.csv", (range){100, 2000}, 7, print_seconds);
    MUST(load_corpus(JOB("[1.csv, 2.csv]", BY_TIME), &first));
    MUST(load_after(&first, JOB("3.csv", "label: y"), &between));
    pass_through_an_export(&between);
    MUST(load_after(
        &between,
        JOB("shuffled.csv", "label: y, split_by: TIME, eval_fraction: 0.4, test_fraction: 0.2"),
        &later));
    CU_ASSERT(is_cut_at(&later, (range){100, 2000}, 1400, 1800));
    assert_warns(&later, "only 600 rows are held out where the fractions ask for 1140");
    ASSERT_REFUSED(load_after(&first, JOB("1.csv", BY_TIME), &later), "too few later values");
}

static void rows_that_were_split_in_another_way_count_as_trained_on(void)
{
    const char *const other_jobs[] = {
        JOB("[1.csv, 2.csv]", "label: y"), JOB("[1.csv, 2.csv]", "label: y, eval_fraction: 0.3"),
        JOB("[1.csv, 2.csv]", "label: y, eval_fraction: 0.3, split_by: row")};
    corpus first;
    corpus later;
    write_days();
    write_log("3.csv", (range){2000, 2300}, 1, print_seconds);
    for (int i = 0; i < COUNT_OF(other_jobs); i++) {
        MUST(load_corpus(other_jobs[i], &first));
        pass_through_an_export(&first);
        MUST(load_after(&first, JOB("[1.csv, 2.csv, 3.csv]", BY_TIME), &later));
        CU_ASSERT(is_cut_at(&later, (range){0, 2300}, 2000, 2200));
        assert_warns(&later, "split_by has changed");
    }
    MUST(load_corpus(JOB("[1.csv, 2.csv]", BY_TIME), &first));
    MUST(load_after(&first, JOB("[1.csv, 2.csv, 3.csv]", "label: y, eval_fraction: 0.2"), &later));
    CU_ASSERT(later.splits.eval.row_count > 20 && !evaluates_on_trained_rows(&first, &later));
}

const CU_TestInfo LATEST_ROW_TESTS[] = {
    TEST(the_latest_rows_of_all_files_are_held_out),
    TEST(the_cuts_are_told_as_values),
    TEST(rows_with_equal_values_stay_together),
    TEST(too_few_values_are_refused),
    TEST(rows_with_no_value_are_trained_on),
    TEST(held_out_rows_add_nothing_to_the_codebook),
    TEST(a_resumed_run_has_the_same_split),
    TEST(a_continued_run_trains_on_the_rows_that_are_no_longer_the_latest),
    TEST(a_continued_run_holds_out_only_rows_after_the_horizon),
    TEST(rows_that_were_split_in_another_way_count_as_trained_on),
    CU_TEST_INFO_NULL,
};
