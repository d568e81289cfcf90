/* From cells to dense inputs and buckets: pieces between quantiles, limits, offsets and lists of
 * numbers. */
#include <stdio.h>

#include "base/random.h"
#include "ranks/data.h"

#define TABLE "\ntables: [{name: c, dim: 1}]"
#define JOB_WITH(keys) "data: {train: t.csv, eval: e.csv, label: y, " keys "}" TABLE
#define QUANTILES(pieces) JOB_WITH("dense: x, dense_transform: quantile, dense_pieces: " #pieces)
#define STANDARDISED(transform) JOB_WITH("dense: x, standardize: true, dense_transform: " transform)

#define ASSERT_INPUTS(c, split, ...) \
    assert_inputs(batch_of_all(c, &(c)->splits.split), (double[]){__VA_ARGS__}, \
                  COUNT_OF(((double[]){__VA_ARGS__})))

static void assert_inputs(const samples *s, const double *expected, int64_t count)
{
    CU_ASSERT(s->count * s->dense.columns == count &&
              all_close(s->dense.data, expected, count, 1e-6));
}

/* The cells of column x have / between them. */
static void write_cells(const char *name, const char *cells)
{
    FILE *to = fopen(test_path(name), "w");
    fputs("y,c,x\n0,a,\"", to);
    for (; *cells; cells++) {
        if (*cells == '/') {
            fputs("\"\n1,a,\"", to);
        } else {
            fputc(*cells, to);
        }
    }
    fputs("\"\n", to);
    fclose(to);
}

static sb_status load_cells(const char *job, const char *train, const char *eval, corpus *c)
{
    write_cells("t.csv", train);
    write_cells("e.csv", eval);
    return load_corpus(job, c);
}

static void load_rows(const char *job, int64_t count, double (*value_of)(int64_t), const char *eval,
                      corpus *c)
{
    FILE *to = fopen(test_path("t.csv"), "w");
    fputs("y,c,x\n", to);
    for (int64_t row = 0; row < count; row++) {
        fprintf(to, "%d,a,%.17g\n", (int)(row % 2), value_of(row));
    }
    fclose(to);
    write_cells("e.csv", eval);
    MUST(load_corpus(job, c));
}

static bool has_edges(const corpus *c, const double *expected, int64_t count)
{
    const dense_scaling *s = &c->decoder.codebook.dense;
    bool has_all = s->columns.edge_count == count;
    for (int64_t i = 0; has_all && i < count; i++) {
        has_all = s->edges[i] == expected[i];
    }
    return has_all;
}

#define ASSERT_EDGES(c, ...) \
    CU_ASSERT(has_edges(c, (double[]){__VA_ARGS__}, COUNT_OF(((double[]){__VA_ARGS__}))))

/* The edges are 0, 20 and 100. Over the five rows the pieces' means are 3.5 / 5 and 1.25 / 5. */
static void a_piece_rises_between_its_edges_and_is_centred(void)
{
    corpus c;
    MUST(load_cells(QUANTILES(2), "100/0//20/10/40", "5/60/-1e300/1e300//inf/-Infinity/NaN", &c));
    ASSERT_INPUTS(&c, eval, -0.45, -0.25, 0.3, 0.25, -0.7, -0.25, 0.3, 0.75, 0, 0, 0.3, 0.75, -0.7,
                  -0.25, 0, 0);
    ASSERT_REFUSED(load_cells(QUANTILES(2), "1/infinite", "1", &c),
                   "t.csv:3: column \"x\": \"infinite\" is not a number");
}

static void infinite_training_values_count_in_the_means_but_are_no_edges(void)
{
    corpus c;
    MUST(load_cells(QUANTILES(1), "inf/2/-inf/4/1.7e308", "3", &c));
    ASSERT_EDGES(&c, 2, 4);
    ASSERT_INPUTS(&c, eval, 0.5 - 0.6);
    MUST(load_cells(QUANTILES(1), "-8e307/8e307", "4e307", &c));
    ASSERT_INPUTS(&c, eval, 0.25);
}

static void few_values_are_all_edges_and_the_other_pieces_are_zero(void)
{
    corpus c;
    MUST(load_cells(QUANTILES(4), "-0/0/0.0/7/1", "1/7/99", &c));
    ASSERT_INPUTS(&c, eval, 0.6, -0.2, 0, 0, 0.6, 0.8, 0, 0, 0.6, 0.8, 0, 0);
    const char *const never_varying[] = {"5/5", "/", "inf/nan"};
    for (int i = 0; i < COUNT_OF(never_varying); i++) {
        MUST(load_cells(QUANTILES(2), never_varying[i], "-3/5/9", &c));
        ASSERT_INPUTS(&c, eval, 0, 0, 0, 0, 0, 0);
    }
}

static double mostly_zero(int64_t row)
{
    return row < 920 ? 0 : (double)(row - 919);
}

static double mostly_in_the_middle(int64_t row)
{
    return row < 920 ? 20.5 : (double)(row - 919);
}

static double mostly_greatest(int64_t row)
{
    return row < 939 ? 500 : (double)(row - 939);
}

static void a_frequent_value_uses_up_one_piece_wherever_it_lies(void)
{
    corpus c;
    load_rows(QUANTILES(4), 1000, mostly_zero, "1", &c);
    ASSERT_EDGES(&c, 0, 20, 40, 60, 80);
    load_rows(QUANTILES(5), 1001, mostly_in_the_middle, "1", &c);
    ASSERT_EDGES(&c, 1, 20.5, 21, 41, 61, 81);
    load_rows(QUANTILES(4), 1000, mostly_greatest, "1", &c);
    ASSERT_EDGES(&c, 0, 20, 40, 60, 500);
}

enum { MANY_ROWS = 30000 };

static double rising(int64_t row)
{
    return (double)row;
}

static double rarely_set(int64_t row)
{
    return row == 12345 ? 2 : row % 1000 == 1 ? 1 : 0;
}

/* The sample is worked out again here: it has the rows whose draws are below a power of two. */
static void the_edges_of_many_rows_are_those_of_one_sample_on_any_ranks(void)
{
    enum { PIECES = 4, LIMIT = 1024 * (PIECES + 1) };
    double *sampled = NEW(double, MANY_ROWS);
    int64_t count = MANY_ROWS;
    for (uint64_t highest = UINT64_MAX; count > LIMIT; highest /= 2) {
        count = 0;
        for (int64_t row = 0; row < MANY_ROWS; row++) {
            sampled[count] = (double)row;
            count += random_bits(0, (uint64_t)row) <= highest;
        }
    }
    double edges[PIECES + 1];
    for (int64_t k = 0; k <= PIECES; k++) {
        edges[k] = sampled[divide_up(k * (count - 1), PIECES)];
        CU_ASSERT(fabs(edges[k] / MANY_ROWS - (double)k / PIECES) < 0.03);
    }
    corpus c;
    load_rows(QUANTILES(4), MANY_ROWS, rising, "1", &c);
    CU_ASSERT(has_edges(&c, edges, PIECES + 1));
    load_rows(QUANTILES(2), MANY_ROWS, rarely_set, "1", &c);
    ASSERT_EDGES(&c, 0, 1, 2);
}

/* A joined row counts once for each training row that has it: 10 thrice, and 99 never. */
static void columns_of_all_kinds_and_files_get_their_own_inputs(void)
{
    write_text("t.csv", "y,c,x,v\n1,a,1,1|2\n0,a,3,3|4\n1,a,-9,\n0,b,1,5|6\n1,z,3,7|8\n");
    write_text("e.csv", "y,c,x,v\n1,m,2,9|10\n0,z,-9,\n");
    write_text("j.csv", "c,age,rank\na,10,4\nb,30,8\nm,15,6\nq,99,5\n");
    corpus c;
    MUST(load_corpus(
        JOB_WITH("join: {file: j.csv, key: c}, dense_transform: none, dense: [rank, {column: x, "
                 "pieces: 1, missing: -9}, {column: age, pieces: 2}, {column: v, size: 2}]"),
        &c));
    ASSERT_INPUTS(&c, eval, 6, 0, 0, 0, 9, 10, 0, 0, 0, 0, 0, 0);
    ASSERT_INPUTS(&c, train, 4, -0.5, -0.25, 0, 1, 2, 4, 0.5, -0.25, 0, 3, 4, 4, 0, -0.25, 0, 0, 0,
                  8, -0.5, 0.75, 0, 5, 6, 0, 0.5, 0, 0, 7, 8);
}

static void a_large_offset_costs_no_resolution(void)
{
    corpus c;
    const char *train = "500000000001/500000000005";
    const char *eval = "500000000002/500000000004.5";
    MUST(load_cells(QUANTILES(1), train, eval, &c));
    ASSERT_INPUTS(&c, eval, -0.25, 0.375);
    MUST(load_cells(STANDARDISED("none"), train, eval, &c));
    ASSERT_INPUTS(&c, eval, -0.5, 0.75);
    MUST(load_cells(STANDARDISED("log"), "500000001000/500000005000", "500000002000/500000004500",
                    &c));
    CU_ASSERT(
        all_close(batch_of_all(&c, &c.splits.eval)->dense.data, (double[]){-0.5, 0.75}, 2, 1e-4));
}

static void a_standardised_input_stays_within_limits_around_its_training_range(void)
{
    corpus c;
    MUST(load_cells(STANDARDISED("none"), "10/30", "45/51/3e38/-3e38", &c));
    ASSERT_INPUTS(&c, eval, 2.5, 3, 3, -3);
    MUST(load_cells(STANDARDISED("log"), "1700000000/1700000100", "1800000000/0", &c));
    ASSERT_INPUTS(&c, eval, 3, -3);
    MUST(load_cells(STANDARDISED("none"), "5e11/5e11", "5e11/9e11", &c));
    ASSERT_INPUTS(&c, eval, 0, 1);
}

#define LIST_OF(size) \
    JOB_WITH("missing: NA, dense_transform: none, dense: {column: x, size: " #size "}")

static void a_list_of_numbers_reads_alike_in_any_spelling(void)
{
    const char *const cells[] = {"[0.5, -2, 3]",
                                 "(0.5,-2,3)",
                                 "{0.5,-2,3}",
                                 "[ 0.5 -2.\n  3. ]",
                                 "0.5|-2|3",
                                 "0,5;-2;3",
                                 "5e-1 -2 3",
                                 "0.5\x02-2\x02+3",
                                 "0.5\x1f-2\x1f+3",
                                 "['0.5', '-2', '3']",
                                 "[np.float32(0.5), np.int64(-2), np.int64(3)]"};
    corpus c;
    for (int i = 0; i < COUNT_OF(cells); i++) {
        MUST(load_cells(LIST_OF(3), "1|-2|3", cells[i], &c));
        ASSERT_INPUTS(&c, eval, 0.5, -2, 3);
    }
    MUST(
        load_cells(LIST_OF(3), "1|2|3", "[null, 1, NaN]/\x1f+2\x1f/NA||3/[]//NA/[None nan 4]", &c));
    ASSERT_INPUTS(&c, eval, 0, 1, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 0, 4);
    MUST(load_cells(LIST_OF(1), "9", "(7,)/[8]/9", &c));
    ASSERT_INPUTS(&c, eval, 7, 8, 9);
}

static void a_list_of_another_length_or_with_a_word_is_a_bad_row(void)
{
    corpus c;
    ASSERT_REFUSED(load_cells(LIST_OF(3), "1|2|3/1|2", "", &c),
                   "t.csv:3: column \"x\": the list has 2 items, and its size in data.dense is 3");
    ASSERT_REFUSED(load_cells(LIST_OF(3), "1|2|3|4|5", "", &c), "has 5 items");
    ASSERT_REFUSED(load_cells(LIST_OF(3), "[1 ... 3]", "", &c), "item \"...\" is not a finite");
    ASSERT_REFUSED(load_cells(LIST_OF(3), "[1 inf 3]", "", &c), "item \"inf\" is not a finite");
    ASSERT_REFUSED(load_cells(QUANTILES(2), "[1 2]", "", &c), "is a list, and not one number");
}

static void beside_quantile_columns_a_list_is_standardised(void)
{
    corpus c;
    MUST(load_cells(JOB_WITH("dense_transform: quantile, dense: {column: x, size: 2}"),
                    "1|10/3|50/|", "2.5|10/1e30|", &c));
    ASSERT_INPUTS(&c, eval, 0.5, -1, 3, 0);
}

#define BUCKETS(rows) \
    "data: {train: t.csv, eval: e.csv, label: y, list_separator: '|'}\n" \
    "tables: [{name: x, dim: 1, ids: quantile, rows: " #rows "}]"

static void a_bucket_ends_at_a_quantile(void)
{
    corpus c;
    load_rows(BUCKETS(5), 1000, mostly_zero, "-inf|0|0.5|20|20.5/40|41|60|61|80|1e9/nan/", &c);
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.eval),
                           "0 [0 0 1 1 2]; 1 [2 3 3 4 4 4]; 1 []; 1 []; ");
    MUST(load_cells(BUCKETS(9), "5e11|500000000002/500000000001", "5e11|500000000001|inf", &c));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.eval), "0 [0 1 2]; ");
}

static void residuals_and_the_keys_of_evaluation_leave_the_digests_alone(void)
{
    const char *const jobs[] = {
        JOB_WITH("dense: x, standardize: true"), JOB_WITH("dense: x, eval_group: c"),
        "data: {train: t.csv, label: y, dense: x, standardize: true, eval_group: c, split_by: x, "
        "eval_fraction: 0.1}" TABLE};
    corpus plain;
    corpus c;
    load_rows(JOB_WITH("dense: x"), 100, rising, "1", &plain);
    const parse_stats *expected = &plain.splits.train.stored;
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        MUST(load_corpus(jobs[i], &c));
        const parse_stats *found = &c.splits.train.stored;
        CU_ASSERT(found->words > expected->words);
        CU_ASSERT(found->digest == expected->digest && found->contents == expected->contents);
    }
}

const CU_TestInfo NUMBER_TESTS[] = {
    TEST(a_piece_rises_between_its_edges_and_is_centred),
    TEST(infinite_training_values_count_in_the_means_but_are_no_edges),
    TEST(few_values_are_all_edges_and_the_other_pieces_are_zero),
    TEST(a_frequent_value_uses_up_one_piece_wherever_it_lies),
    TEST(the_edges_of_many_rows_are_those_of_one_sample_on_any_ranks),
    TEST(columns_of_all_kinds_and_files_get_their_own_inputs),
    TEST(a_large_offset_costs_no_resolution),
    TEST(a_standardised_input_stays_within_limits_around_its_training_range),
    TEST(a_list_of_numbers_reads_alike_in_any_spelling),
    TEST(a_list_of_another_length_or_with_a_word_is_a_bad_row),
    TEST(beside_quantile_columns_a_list_is_standardised),
    TEST(a_bucket_ends_at_a_quantile),
    TEST(residuals_and_the_keys_of_evaluation_leave_the_digests_alone),
    CU_TEST_INFO_NULL,
};
