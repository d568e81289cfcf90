/* From a job's files to ids: vocabularies, hashing, lists, patterns and held-out rows. */
#include <stdio.h>
#include <xxhash.h>

#include "core/folder.h"
#include "support/data.h"
#include "support/harness.h"

static void a_vocabulary_is_shared_by_its_features_and_closed_to_eval_rows(void)
{
    write_text("t.csv", "y,item,history\n1,a,b::a:: c\n0,c,\n");
    write_text("e.csv", "history,item,y\nb::::new,other,1\n");
    corpus c;
    MUST(load_corpus("data: {train: t.csv, eval: e.csv, label: y, list_separator: '::'}\n"
                     "tables: [{name: t, dim: 1, features: [item, history]}]",
                     &c));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.train), "1 [1] [2 1 3]; 0 [3] []; ");
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.eval), "1 [0] [2 0]; ");
    CU_ASSERT(c.tables[0].rows == 4);
}

static void tables_that_share_a_column_each_get_their_own_ids(void)
{
    write_text("t.csv", "y,c\n1,999999999999\n");
    corpus c;
    MUST(load_corpus("data: {train: t.csv, label: y}\n"
                     "tables: [{name: words, dim: 1, features: c},\n"
                     "  {name: hashed, dim: 1, features: c, rows: 1000},\n"
                     "  {name: direct, dim: 1, features: c, rows: 1e12, ids: direct}]",
                     &c));
    char expected[64];
    snprintf(expected, sizeof expected, "1 [1] [%d] [999999999999]; ",
             (int)(XXH3_64bits("999999999999", 12) % 1000));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.train), expected);
}

#define DIRECT_TABLE "tables: [{name: c, dim: 1, rows: 20, ids: direct}]"

static void a_direct_id_must_be_a_row_of_its_table(void)
{
    const char *const files[] = {"y,c\n1,20\n", "y,c\n1,-1\n", "y,c\n1,2.5\n", "y,c\n1,x\n"};
    corpus c;
    for (int i = 0; i < COUNT_OF(files); i++) {
        write_text("t.csv", files[i]);
        ASSERT_REFUSED(load_corpus("data: {train: t.csv, label: y}\n" DIRECT_TABLE, &c),
                       "is not a row number from 0 to 19");
    }
}

static void a_pattern_gives_its_files_in_natural_order(void)
{
    MUST(folder_create(test_path("a[1]")));
    write_text("a[1]/day_10.csv", "y,c\n1,10\n");
    write_text("a[1]/day_2.csv", "c,y\n2.0,0\n");
    const char *path =
        write_text("a[1]/job.yaml", "data: {train: 'day_*', label: y}\n" DIRECT_TABLE);
    const sb_job *job = NULL;
    corpus c;
    MUST(job_load(&test_memory, path, NULL, &job));
    MUST(corpus_load(&test_memory, job, NULL, INT64_MAX, &c));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.train), "0 [2]; 1 [10]; ");
}

static void missing_files_and_keys_are_named(void)
{
    write_text("t.csv", "y,c\n1,1\n");
    corpus c;
    ASSERT_REFUSED(load_corpus("data: {train: t.csv, eval: e.csv, label: y}\n" DIRECT_TABLE, &c),
                   "e.csv: no such file");
    ASSERT_REFUSED(load_corpus("data: {train: ., label: y}\n" DIRECT_TABLE, &c), "is a folder");
    ASSERT_REFUSED(load_corpus("data: {train: t.csv}\n" DIRECT_TABLE, &c), "data.label is missing");
    ASSERT_REFUSED(load_corpus(DIRECT_TABLE, &c), "data.train is missing");
}

static void write_distinct_rows(int count)
{
    FILE *out = fopen(test_path("t.csv"), "w");
    fprintf(out, "y,c\n");
    for (int i = 0; i < count; i++) {
        fprintf(out, "1,word%d\n", i);
    }
    fclose(out);
}

static void held_out_rows_stay_out_of_training_and_of_the_vocabulary(void)
{
    write_distinct_rows(20);
    corpus c;
    MUST(load_corpus(
        "data: {train: t.csv, eval_fraction: 0.1, label: y}\ntables: [{name: c, dim: 1}]", &c));
    CU_ASSERT(c.train.row_count == 18 && c.tables[0].rows == 19);
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.eval), "1 [0]; 1 [0]; ");
}

static void data_past_the_memory_budget_is_refused(void)
{
    write_distinct_rows(50000);
    corpus c;
    ASSERT_REFUSED(load_corpus("data: {train: t.csv, label: y}\ntables: [{name: c, dim: 1}]", &c),
                   "fills a rank's 1.0 MiB");
}

static void data_that_would_mislead_the_metrics_draws_warnings(void)
{
    write_text("t.csv", "y,c\n1,7\n");
    write_text("e.csv", "y,c\n1,7.0\n0,\"5 inch\n1,6 inch\"\n");
    corpus c;
    MUST(load_corpus("data: {train: t.csv, eval: e.csv, label: y}\ntables: [{name: c, dim: 1}]",
                     &c));
    CU_ASSERT_EQUAL_FATAL(c.warnings.count, 2);
    CU_ASSERT_PTR_NOT_NULL(strstr(c.warnings.items[0], "e.csv:3: a quoted cell runs over"));
    CU_ASSERT_PTR_NOT_NULL(strstr(c.warnings.items[1], "\"c\": 2 of 2 eval values"));

    MUST(load_corpus(
        "data: {train: 't*.csv', eval: ./t.csv, label: y}\ntables: [{name: y, dim: 1}]", &c));
    CU_ASSERT_EQUAL_FATAL(c.warnings.count, 2);
    CU_ASSERT_PTR_NOT_NULL(strstr(c.warnings.items[0], "t.csv is both trained and evaluated on"));
    CU_ASSERT_PTR_NOT_NULL(strstr(c.warnings.items[1], "\"y\" is also an input"));
}

const CU_TestInfo CORPUS_TESTS[] = {
    TEST(a_vocabulary_is_shared_by_its_features_and_closed_to_eval_rows),
    TEST(tables_that_share_a_column_each_get_their_own_ids),
    TEST(a_direct_id_must_be_a_row_of_its_table),
    TEST(a_pattern_gives_its_files_in_natural_order),
    TEST(missing_files_and_keys_are_named),
    TEST(held_out_rows_stay_out_of_training_and_of_the_vocabulary),
    TEST(data_past_the_memory_budget_is_refused),
    TEST(data_that_would_mislead_the_metrics_draws_warnings),
    CU_TEST_INFO_NULL,
};
