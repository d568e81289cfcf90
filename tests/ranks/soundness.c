/* Data that is written in several ways means one thing, and data that would mislead is refused. */
#include "ranks/data.h"

#define TABLE "\ntables: [{name: c, dim: 1}]"

static sb_status check(const char *job_text)
{
    corpus c;
    SB_TRY(load_corpus(job_text, &c));
    return corpus_check(&test_memory, NULL, &c);
}

static void a_zero_fraction_changes_no_id(void)
{
#define ALL_KINDS \
    "\ntables: [{name: c, dim: 1}, {name: h, dim: 1, rows: 1000, features: c},\n" \
    "         {name: k, dim: 1, rows: 1024, ids: keyed, features: c}]"
    write_text("whole.csv", "y;c\n1;7\n0;-12\n1;0|7\n0;7\n1;70\n");
    write_text("real.csv", "y;c\n1;7.0\n0;-12.00\n1;0.0|7.\n0;7,0\n1;70.000\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of("data: {train: real.csv, label: y, list_separator: '|'}" ALL_KINDS),
        rows_of("data: {train: whole.csv, label: y, list_separator: '|'}" ALL_KINDS));
}

static void a_vocabulary_takes_a_boolean_in_another_case_unless_fractions_are_kept(void)
{
#define COUNTED "\ntables: [{name: c, dim: 1, min_count: 2}]"
    write_text("t.csv", "y,c\n1,True\n0,True\n1,true\n");
    CU_ASSERT_STRING_EQUAL(rows_of("data: {train: t.csv, label: y}" COUNTED),
                           "1 [1]; 0 [1]; 1 [1]; ");
    CU_ASSERT_STRING_EQUAL(rows_of("data: {train: t.csv, label: y, zero_fraction: kept}" COUNTED),
                           "1 [1]; 0 [1]; 1 [0]; ");
}

static void an_exponent_changes_no_id(void)
{
    write_text("whole.csv", "y,c\n1,10001000\n0,100000\n1,-15000000|7\n0,10000000000\n"
                            "1,-123456789012345\n0,12000000\n");
    write_text("real.csv", "y,c\n1,1.0001E7\n0,1e+05\n1,-1.5e+07|7.000000000000000000e+00\n"
                           "0,1.0E10\n1,-1.23456789012345E14\n0,1.2E+07\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of("data: {train: real.csv, label: y, list_separator: '|'}" ALL_KINDS),
        rows_of("data: {train: whole.csv, label: y, list_separator: '|'}" ALL_KINDS));
}

static void what_only_looks_like_an_exponent_stays_another_id(void)
{
    write_text("t.csv", "y,c\n1,100000\n1,1e5\n1,1E5\n1,1E05\n1,1.0E5x0\n1,10e+04\n1,12\n"
                        "1,1.25E1\n1,1000000000000000\n1,1e+15\n1,1.0E\n1,1.0E-5\n");
    CU_ASSERT_STRING_EQUAL(rows_of("data: {train: t.csv, label: y}" TABLE),
                           "1 [1]; 1 [2]; 1 [3]; 1 [4]; 1 [5]; 1 [6]; 1 [7]; 1 [8]; 1 [9]; "
                           "1 [10]; 1 [11]; 1 [12]; ");
}

static void other_spellings_of_a_number_stay_other_ids(void)
{
    write_text("t.csv",
               "y,c\n1,7\n1,07.0\n1,\"7,000\"\n1,7.5\n1,v7.0\n1,v7\n1,70\n1,1.7.0\n1,1.7\n");
    CU_ASSERT_STRING_EQUAL(rows_of("data: {train: t.csv, label: y}" TABLE),
                           "1 [1]; 1 [2]; 1 [3]; 1 [4]; 1 [5]; 1 [6]; 1 [7]; 1 [8]; 1 [9]; ");
}

static void a_stored_model_keeps_its_rule_for_zero_fractions(void)
{
    corpus c;
    predecessor before = {0};
    write_text("t.csv", "y,c\n1,7\n0,7.0\n");
    MUST(job_parse_stored(&test_memory, "stored", span_of("data: {label: y}" TABLE), &before.job));
    MUST(load_corpus_after(&before, write_text("job.yaml", "data: {train: t.csv, label: y}" TABLE),
                           &c));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.train), "1 [1]; 0 [2]; ");
    assert_warns(&c, "t.csv:3: an id is written like 7.0");
}

static void a_join_matches_a_key_with_a_zero_fraction_and_must_match_some(void)
{
#define JOINED "data: {train: t.csv, label: y, join: {file: j.csv, key: u}}" TABLE
    write_text("t.csv", "y,u\n1,7.0\n0,8\n");
    write_text("j.csv", "u,c\n7,a\n8.0,b\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOINED), "1 [1]; 0 [2]; ");
    write_text("j.csv", "u,c\nu7,a\nu8,b\n");
    ASSERT_REFUSED(check(JOINED), "none of 2 sampled training rows has a match");
}

static void a_list_is_read_as_any_usual_program_writes_it(void)
{
#define LISTS "data: {train: t.csv, label: y, lists: c}" TABLE
    write_text("t.csv",
               "y\tc\n1\t3|4\n1\t[3, 4]\n1\t[3 4]\n1\t{3,4}\n1\t(3.0, None, 4.0)\n1\t4\n1\t[]\n"
               "1\t['a b', 'c,d']\n1\t['a b' 'c,d']\n1\ta b\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of(LISTS),
        "1 [1 2]; 1 [1 2]; 1 [1 2]; 1 [1 2]; 1 [1 2]; 1 [2]; 1 []; 1 [3 4]; 1 [3 4]; 1 [3]; ");
    write_text("t.csv",
               "y\tc\n1\t3^4\n1\t[np.int64(3), np.float64(4.0)]\n1\t[np.str_('a'), 'a']\n");
    CU_ASSERT_STRING_EQUAL(rows_of(LISTS), "1 [1 2]; 1 [1 2]; 1 [3 3]; ");
    write_text("t.csv", "y\tc\n1\tYork, PA\n");
    ASSERT_REFUSED(check(LISTS), "cannot tell the items of the list \"York, PA\"");
}

static void stray_quotes_that_swallow_rows_are_refused_and_true_long_cells_are_read(void)
{
#define PLAIN "data: {train: t.csv, label: y}" TABLE
    write_text("t.csv", "y,c,n\n1,a,1\n0,\"5 inch,2\n1,b,3\n0,c,4\n1,6 inch\",5\n0,d,6\n");
    ASSERT_REFUSED(check(PLAIN), "t.csv:3: ");
    write_text("t.csv", "y,c\n0,\"5 inch\n1,6 inch\"\n1,a\n");
    ASSERT_REFUSED(check(PLAIN), "quote");
#define TWICE(text) text text
    write_text("t.csv", "y, c\nyes, \"a\n" TWICE(TWICE(TWICE("no, b\n"))) "yes, c\"\n");
    ASSERT_REFUSED(check(PLAIN), "quote");
    write_text("t.csv", "y,c\n1,\"colours\nred,green\"\n0,b\n");
    CU_ASSERT_STRING_EQUAL(rows_of(PLAIN), "1 [1]; 0 [2]; ");
    write_text("t.csv", "y,c,n\n1,\"Dear all,\nwell, it broke, twice.\n\nYours, Al\",1\n0,b,2\n");
    CU_ASSERT_STRING_EQUAL(rows_of(PLAIN), "1 [1]; 0 [2]; ");
}

static void the_label_is_refused_as_any_kind_of_input(void)
{
    write_text("t.csv", "y,z,c\n1,0,a\n0,1,b\n");
    write_text("j.csv", "y,d\n1,a\n0,b\n");
    MUST(check("data: {train: t.csv, label: y, dense: z}" TABLE));
    ASSERT_REFUSED(check("data: {train: t.csv, label: y, dense: Y}" TABLE),
                   "\"y\" is also an input");
    ASSERT_REFUSED(
        check("data: {train: t.csv, label: [y, z]}\ntables: [{name: c, dim: 1, features: [c, z]}]"),
        "\"z\" is also an input");
    ASSERT_REFUSED(check("data: {train: t.csv, label: y, join: {file: j.csv, key: y}}\ntables: "
                         "[{name: d, dim: 1}]"),
                   "\"y\" is also an input");
}

static void the_training_rows_are_refused_for_evaluation_under_any_name(void)
{
    write_text("a.csv", "y,c\n1,a\n0,b\n");
    write_text("b.csv", "y,c\n1,c\n0,d\n");
    write_text("resaved.csv", "C;Y\r\nb;0\r\na;1\r\n");
    write_text("all.csv", "y,c\n1,c\n0,d\n1,a\n0,b\n");
    MUST(check("data: {train: a.csv, eval: b.csv, label: y}" TABLE));
    ASSERT_REFUSED(check("data: {train: '?.csv', eval: ./b.csv, label: y}" TABLE), "is trained on");
    ASSERT_REFUSED(check("data: {train: a.csv, test: resaved.csv, label: y}" TABLE),
                   "is trained on");
    ASSERT_REFUSED(check("data: {train: '?.csv', eval: all.csv, label: y}" TABLE), "is trained on");
    ASSERT_REFUSED(check("data: {train: all.csv, eval: '?.csv', label: y}" TABLE), "is trained on");
}

static void labels_of_one_value_or_of_another_spelling_are_refused(void)
{
#define CLICKS(files) "data: {" files ", label: y, positive: click}" TABLE
    write_text("both.csv", "y,c\nclick,a\nview,b\n");
    write_text("views.csv", "y,c\nview,c\nVIEW,d\n");
    write_text("clicks.csv", "y,c\nclick,e\n");
    write_text("other.csv", "y,c\nclicked,f\nview,g\n");
    MUST(check(CLICKS("train: [both.csv, views.csv]")));
    MUST(check(CLICKS("train: [clicks.csv, views.csv]")));
    ASSERT_REFUSED(check(CLICKS("train: views.csv")), "all labels to train on are negative");
    ASSERT_REFUSED(check(CLICKS("train: both.csv, eval: clicks.csv")),
                   "to evaluate on are positive");
    ASSERT_REFUSED(check(CLICKS("train: [both.csv, other.csv]")),
                   "other.csv: column \"y\" has no label");
}

const CU_TestInfo SOUNDNESS_TESTS[] = {
    TEST(a_zero_fraction_changes_no_id),
    TEST(a_vocabulary_takes_a_boolean_in_another_case_unless_fractions_are_kept),
    TEST(an_exponent_changes_no_id),
    TEST(what_only_looks_like_an_exponent_stays_another_id),
    TEST(other_spellings_of_a_number_stay_other_ids),
    TEST(a_stored_model_keeps_its_rule_for_zero_fractions),
    TEST(a_join_matches_a_key_with_a_zero_fraction_and_must_match_some),
    TEST(a_list_is_read_as_any_usual_program_writes_it),
    TEST(stray_quotes_that_swallow_rows_are_refused_and_true_long_cells_are_read),
    TEST(the_label_is_refused_as_any_kind_of_input),
    TEST(the_training_rows_are_refused_for_evaluation_under_any_name),
    TEST(labels_of_one_value_or_of_another_spelling_are_refused),
    CU_TEST_INFO_NULL,
};
