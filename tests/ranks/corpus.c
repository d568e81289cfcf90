/* From a job's files to ids: vocabularies, hashing, lists, patterns and held-out rows. */
#include <stdio.h>
#include <xxhash.h>

#include "base/folder.h"
#include "ranks/data.h"

static void a_vocabulary_is_shared_by_its_features_and_closed_to_eval_rows(void)
{
    write_text("t.csv", "y,item,history\n1,a,b::a:: c\n0,c,\n");
    write_text("e.csv", "history,item,y\nb::::new,other,1\n");
    corpus c;
    MUST(load_corpus("data: {train: t.csv, eval: e.csv, label: y, list_separator: '::'}\n"
                     "tables: [{name: t, dim: 1, features: [item, history]}]",
                     &c));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.train), "1 [1] [2 1 3]; 0 [3] []; ");
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.eval), "1 [0] [2 0]; ");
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
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.train), expected);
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

static void a_pattern_or_a_folder_gives_its_files_in_natural_order(void)
{
    MUST(folder_create(test_path("a[1]")));
    write_text("a[1]/day_10.csv", "y,c\n1,10\n");
    write_text("a[1]/day_2.csv", "c,y\n2.0,0\n");
    const char *path =
        write_text("a[1]/job.yaml", "data: {train: 'day_*', label: y}\n" DIRECT_TABLE);
    corpus c;
    MUST(load_corpus_of(path, &c));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.train), "0 [2]; 1 [10]; ");
    MUST(file_remove(path));
    write_text("a[1]/_SUCCESS", "");
    CU_ASSERT_STRING_EQUAL(rows_of("data: {train: 'a[1]', label: y}\n" DIRECT_TABLE),
                           "0 [2]; 1 [10]; ");
}

static void missing_files_and_keys_are_named(void)
{
    write_text("t.csv", "y,c\n1,1\n");
    corpus c;
    ASSERT_REFUSED(load_corpus("data: {train: t.csv, eval: e.csv, label: y}\n" DIRECT_TABLE, &c),
                   "e.csv: no such file");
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
    write_distinct_rows(200);
    corpus c;
    MUST(load_corpus(
        "data: {train: t.csv, eval_fraction: 0.1, label: y}\ntables: [{name: c, dim: 1}]", &c));
    sb_ints held = batch_of_all(&c, &c.splits.eval)->batch.arrays.values;
    CU_ASSERT(held.count > 0 && c.splits.train.row_count == 200 - held.count);
    CU_ASSERT_EQUAL(c.tables[0].rows, c.splits.train.row_count + 1);
    for (int64_t i = 0; i < held.count; i++) {
        CU_ASSERT_EQUAL(ints_at(held, i), 0);
    }
}

static void min_count_counts_over_all_ranks_and_the_words_follow_their_rows(void)
{
    write_text("t.csv", "y,c\n1,rare\n1,late\n1,often\n1,often\n1,once\n1,often\n0,late\n");
    corpus c;
    MUST(load_corpus("data: {train: t.csv, label: y}\ntables: [{name: c, dim: 1, min_count: 2}]",
                     &c));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.train),
                           "1 [0]; 1 [1]; 1 [2]; 1 [2]; 1 [0]; 1 [2]; 0 [1]; ");
    const dictionary *words = &c.decoder.codebook.vocabularies[0].words;
    CU_ASSERT(world->rank > 0 ||
              (words->count == 2 && dictionary_find(words, span_of("often")) == 1));
}

static void a_vocabulary_past_the_limit_is_refused_with_the_remedy(void)
{
    write_distinct_rows(50);
    corpus c;
    MUST(load_corpus(
        "data: {train: t.csv, label: y, max_vocabulary: 50}\ntables: [{name: c, dim: 1}]", &c));
    ASSERT_REFUSED(
        load_corpus(
            "data: {train: t.csv, label: y, max_vocabulary: 49}\ntables: [{name: c, dim: 1}]", &c),
        "hash them by giving it rows");
}

static void a_long_bag_keeps_its_last_ids_or_its_first(void)
{
    write_text("t.csv", "y,c\n1,1^2^?^300\n0,4\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of("data: {train: t.csv, label: y, list_separator: ^, missing: '?'}\n"
                "tables: [&t {name: c, dim: 1, rows: 301, ids: direct, max_bag_size: 2},\n"
                "         {<<: *t, name: d, features: c, bag_keeps: first}]"),
        "1 [2 300] [1 2]; 0 [4] [4]; ");
}

static void standardised_inputs_go_by_the_training_rows_and_a_missing_one_is_the_mean(void)
{
    write_text("t.csv", "y,c,x,same,w\n1,a,1000001,5,2\n0,a,,5,0.5\n1,a,1000005,5,0\n");
    write_text("e.csv", "y,c,x,same,w\n1,a,1000009,6,1\n");
    corpus c;
    MUST(
        load_corpus("data: {train: t.csv, eval: e.csv, label: y, weight: w, dense: [x, same],\n"
                    "       dense_transform: none, standardize: true}\ntables: [{name: c, dim: 1}]",
                    &c));
    const samples *train = batch_of_all(&c, &c.splits.train);
    CU_ASSERT(all_close(train->dense.data, (double[]){-1, 0, 0, 0, 1, 0}, 6, 1e-6));
    CU_ASSERT(all_close(train->weights, (double[]){2, 0.5, 0}, 3, 0));
    CU_ASSERT(all_close(batch_of_all(&c, &c.splits.eval)->dense.data, (double[]){3, 1}, 2, 1e-6));
}

static void eval_values_that_are_all_unknown_draw_a_warning(void)
{
    write_text("t.csv", "y,c\n1,7\n");
    write_text("e.csv", "y,c\n1,seven\n0,eight\n");
    corpus c;
    MUST(load_corpus("data: {train: t.csv, eval: e.csv, label: y}\ntables: [{name: c, dim: 1}]",
                     &c));
    assert_warns(&c, "\"c\": 2 of 2 sampled eval values");
}

const CU_TestInfo CORPUS_TESTS[] = {
    TEST(a_vocabulary_is_shared_by_its_features_and_closed_to_eval_rows),
    TEST(tables_that_share_a_column_each_get_their_own_ids),
    TEST(a_direct_id_must_be_a_row_of_its_table),
    TEST(a_pattern_or_a_folder_gives_its_files_in_natural_order),
    TEST(missing_files_and_keys_are_named),
    TEST(held_out_rows_stay_out_of_training_and_of_the_vocabulary),
    TEST(min_count_counts_over_all_ranks_and_the_words_follow_their_rows),
    TEST(a_vocabulary_past_the_limit_is_refused_with_the_remedy),
    TEST(a_long_bag_keeps_its_last_ids_or_its_first),
    TEST(standardised_inputs_go_by_the_training_rows_and_a_missing_one_is_the_mean),
    TEST(eval_values_that_are_all_unknown_draw_a_warning),
    CU_TEST_INFO_NULL,
};
