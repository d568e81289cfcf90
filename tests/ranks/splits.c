/* Which rows are held out by their contents. */
#include <stdio.h>

#include "base/random.h"
#include "ranks/numbered_rows.h"

enum { GROUP_ROWS = 10 };

#define HOLDS "label: y, eval_fraction: 0.2, test_fraction: 0.1"

/* The groups' rows are spread over the whole file. */
static void write_rows(const char *name, int first, int count, int stride)
{
    FILE *out = fopen(test_path(name), "w");
    fprintf(out, "y,user,row\n");
    for (int i = 0, row = first; i < count; i++, row += stride) {
        fprintf(out, "%d,u%d,%d\n", row % 3 == 0, row % (ROWS / GROUP_ROWS), row);
    }
    fclose(out);
}

static bool each_row_has_one_split(const uint8_t *bits)
{
    bool has_one = true;
    for (int row = 0; row < ROWS; row++) {
        has_one &= __builtin_popcount(bits[row]) == 1;
    }
    return has_one;
}

static void the_three_splits_share_out_the_rows(void)
{
    corpus c;
    write_rows("t.csv", 0, ROWS, 1);
    MUST(load_corpus("data: {train: t.csv, " HOLDS "}" TABLES, &c));
    CU_ASSERT(each_row_has_one_split(find_splits(&c)));
    CU_ASSERT_DOUBLE_EQUAL(c.splits.eval.row_count, 600, 70); /* three deviations */
    CU_ASSERT_DOUBLE_EQUAL(c.splits.test.row_count, 300, 50);
}

static void a_row_keeps_its_split_in_any_order_file_and_seed_and_with_its_repeats(void)
{
    corpus c;
    corpus mixed;
    write_rows("t.csv", 0, ROWS, 1);
    write_rows("odd.csv", ROWS - 1, ROWS / 2, -2);
    write_rows("even.csv", 0, ROWS / 2, 2);
    MUST(load_corpus("data: {train: t.csv, " HOLDS "}" TABLES, &c));
    MUST(load_corpus(
        "data: {train: [odd.csv, t.csv, even.csv], " HOLDS "}\ntrain: {seed: 9}" TABLES, &mixed));
    CU_ASSERT(memcmp(find_splits(&c), find_splits(&mixed), ROWS) == 0);
}

static void a_group_is_held_out_whole_wherever_its_rows_are(void)
{
    corpus c;
    write_rows("t.csv", 0, ROWS, 1);
    MUST(load_corpus("data: {train: t.csv, group_by: user, " HOLDS "}" TABLES, &c));
    const uint8_t *bits = find_splits(&c);
    CU_ASSERT(each_row_has_one_split(bits));
    CU_ASSERT(memcmp(bits, bits + ROWS / GROUP_ROWS, ROWS - ROWS / GROUP_ROWS) == 0);
    CU_ASSERT_DOUBLE_EQUAL(c.splits.eval.row_count, 600, 210);
}

static void frequent_inputs_are_on_all_sides(void)
{
    corpus c;
    FILE *out = fopen(test_path("t.csv"), "w");
    for (int i = 0; i < ROWS; i++) {
        fprintf(out, "%d,%d\n", i % 2, i % 5);
    }
    fclose(out);
    MUST(load_corpus("data: {train: t.csv, columns: [y, row], " HOLDS "}" TABLES, &c));
    CU_ASSERT(memcmp(find_splits(&c), "\7\7\7\7\7\0", 6) == 0);
}

static void exact_fractions_hold_out_just_their_shares(void)
{
    corpus c;
    corpus again;
    for (int rows = 10; rows <= ROWS; rows += 230) {
        write_rows("t.csv", 0, rows, 1);
        MUST(load_corpus("data: {train: t.csv, fractions: exact, " HOLDS "}" TABLES, &c));
        CU_ASSERT(c.splits.eval.row_count == rows / 5 && c.splits.test.row_count == rows / 10);
        predecessor before = {&c.job, &c.splits.lineage, .is_resumed = true};
        MUST(load_corpus_after(&before, test_path("job.yaml"), &again));
        CU_ASSERT(memcmp(find_splits(&c), find_splits(&again), ROWS) == 0);
    }
    MUST(load_corpus("data: {train: t.csv, fractions: exact, group_by: user, label: y, "
                     "eval_fraction: 0.101}" TABLES,
                     &c));
    CU_ASSERT_EQUAL(c.splits.eval.row_count, 300);
}

/* The earlier rows are in another order, and so are not recognised. */
static void a_continued_run_keeps_the_limits_of_exact_fractions(void)
{
    const char *const later_jobs[] = {"data: {train: all.csv, fractions: exact, " HOLDS "}" TABLES,
                                      "data: {train: all.csv, " HOLDS "}" TABLES};
    corpus first;
    corpus later;
    write_rows("1.csv", 0, 200, 1);
    write_rows("all.csv", ROWS - 1, ROWS, -1);
    MUST(load_corpus("data: {train: 1.csv, fractions: exact, " HOLDS "}" TABLES, &first));
    pass_through_an_export(&first);
    for (int i = 0; i < COUNT_OF(later_jobs); i++) {
        MUST(load_after(&first, later_jobs[i], &later));
        CU_ASSERT(memcmp(find_splits(&first), find_splits(&later), 200) == 0);
    }
}

static void a_continued_run_holds_out_nothing_that_was_trained_on(void)
{
    const char *const later_jobs[] = {
        "data: {train: [2.csv, 3.csv], " HOLDS "}" TABLES,
        "data: {train: [2.csv, 3.csv], label: y, eval_fraction: 0.5, test_fraction: 0.3}" TABLES,
        "data: {train: [2.csv, 3.csv], group_by: user, " HOLDS "}" TABLES,
        "data: {train: [2.csv, 3.csv], " HOLDS "}\n"
        "tables: [{name: row, dim: 1, rows: 3000, ids: direct}, {name: user, dim: 1}]"};
    corpus first;
    write_rows("1.csv", 0, 1001, 1);
    write_rows("2.csv", 1001, 999, 1);
    write_rows("3.csv", 2000, 1000, 1);
    MUST(load_corpus("data: {train: [1.csv, 2.csv], " HOLDS "}" TABLES, &first));
    for (int i = 0; i < COUNT_OF(later_jobs); i++) {
        corpus later;
        MUST(load_after(&first, later_jobs[i], &later));
        CU_ASSERT(later.splits.eval.row_count > 100 && !evaluates_on_trained_rows(&first, &later));
    }
}

static void a_file_that_an_ancestor_trained_on_whole_gives_no_rows_to_evaluate_on(void)
{
    corpus first;
    corpus second;
    corpus third;
    write_rows("1.csv", 0, 1000, 1);
    write_rows("copy.csv", 0, 1000, 1);
    write_rows("2.csv", 1000, 1000, 1);
    MUST(load_corpus("data: {train: 1.csv, label: y}" TABLES, &first));
    MUST(load_after(&first, "data: {train: 2.csv, label: y}" TABLES, &second));
    ASSERT_REFUSED(
        load_after(&second, "data: {train: 2.csv, eval: copy.csv, label: y}" TABLES, &third),
        "copy.csv: has rows that the model was trained on before");
    ASSERT_REFUSED(load_after(&second, "data: {train: 1.csv, " HOLDS "}" TABLES, &third),
                   "not counting those that the model has been trained on");
}

static void trained_rows_are_known_again_in_files_that_are_cut_anew(void)
{
    corpus first;
    corpus later;
    write_rows("1.csv", 0, 1000, 1);
    write_rows("window.csv", 500, 1000, 1);
    write_rows("part.csv", 200, 300, 1);
    write_rows("new.csv", 1500, 1500, 1);
    MUST(load_corpus("data: {train: 1.csv, label: y}" TABLES, &first));
    MUST(load_after(&first, "data: {train: [window.csv, new.csv], " HOLDS "}" TABLES, &later));
    CU_ASSERT(later.splits.eval.row_count > 100 && !evaluates_on_trained_rows(&first, &later));
    ASSERT_REFUSED(
        load_after(&first, "data: {train: new.csv, eval: part.csv, label: y}" TABLES, &later),
        "part.csv: has rows that the model was trained on before");
}

static void a_small_overlap_of_eval_and_training_rows_gives_a_warning(void)
{
    corpus c;
    write_rows("t.csv", 0, 1000, 1);
    write_rows("e.csv", 900, 1000, 1);
    MUST(load_corpus("data: {train: t.csv, eval: e.csv, label: y}" TABLES, &c));
    MUST(corpus_check(&test_memory, NULL, &c));
    assert_warns(&c, "of its rows are also trained on");
}

static void a_sample_of_passages_is_the_same_wherever_its_file_is_cut(void)
{
    passage_sample whole = {0};
    passage_sample joined = {0};
    for (uint64_t row = 0; row < ROWS;) {
        passage_sample part = {0};
        for (uint64_t end = row + 1 + random_bits(1, row) % 20; row < end; row++) {
            passages_note_row(&whole, random_bits(2, row), row % 3 == 0);
            passages_note_row(&part, random_bits(2, row), row % 3 == 0);
        }
        passages_add(&joined, &part);
    }
    CU_ASSERT(whole.count == SAMPLED_PASSAGES && joined.count == SAMPLED_PASSAGES);
    CU_ASSERT(memcmp(whole.hashes, joined.hashes, sizeof whole.hashes) == 0);
}

const CU_TestInfo SPLIT_TESTS[] = {
    TEST(the_three_splits_share_out_the_rows),
    TEST(a_row_keeps_its_split_in_any_order_file_and_seed_and_with_its_repeats),
    TEST(a_group_is_held_out_whole_wherever_its_rows_are),
    TEST(frequent_inputs_are_on_all_sides),
    TEST(exact_fractions_hold_out_just_their_shares),
    TEST(a_continued_run_keeps_the_limits_of_exact_fractions),
    TEST(a_continued_run_holds_out_nothing_that_was_trained_on),
    TEST(a_file_that_an_ancestor_trained_on_whole_gives_no_rows_to_evaluate_on),
    TEST(trained_rows_are_known_again_in_files_that_are_cut_anew),
    TEST(a_small_overlap_of_eval_and_training_rows_gives_a_warning),
    TEST(a_sample_of_passages_is_the_same_wherever_its_file_is_cut),
    CU_TEST_INFO_NULL,
};
