/* From cells to bags: times, a table's own marks, tuples, control characters and weights. */
#include "ranks/data.h"

#define JOB(data, tables) "data: {train: t.csv, label: y, " data "}\ntables: [" tables "]"
#define DIRECT(name, keys) "{name: " name ", dim: 1, rows: 99, ids: direct, " keys "}"
#define CLOCK \
    "{name: h, dim: 1, features: t, ids: hour, missing: [NaT, 0]}, " \
    "{name: d, dim: 1, features: t, ids: weekday, missing: [NaT, 0]}"

/* 2024 began on a Monday, at 1704067200. */
static void a_time_gives_its_hour_and_its_weekday(void)
{
    write_text(
        "t.csv",
        "y,t\n1,1704067200\n0,1704218399999\n1,2024-01-07 23:59:59\n"
        "0,2024-01-04T01:30:00+02:00\n1,20240105\n0,06/01/2024 09:00\n1,NaT\n0,0\n1,\n0,18:30\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB("date_order: day_first", CLOCK)),
                           "1 [0] [0]; 0 [17] [1]; 1 [23] [6]; 0 [23] [2]; 1 [0] [4]; 0 [9] [5]; "
                           "1 [] []; 0 [] []; 1 [] []; 0 [18] []; ");
    corpus c;
    ASSERT_REFUSED(load_corpus(JOB("", CLOCK), &c),
                   "t.csv:7: column \"t\": \"06/01/2024 09:00\" is a date only");
    write_text("t.csv", "y,t\n1,soon\n");
    ASSERT_REFUSED(load_corpus(JOB("", CLOCK), &c), "\"soon\" is not a time");
}

static void a_list_separator_within_one_time_does_not_split_it(void)
{
    write_text("t.csv", "y,t\n1,2024-01-04 01:30:00+02:00\n0,1704067200 1704218399\n1,NaT\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB("list_separator: ' '", CLOCK)),
                           "1 [23] [2]; 0 [0 17] [0 1]; 1 [] []; ");
}

static void the_marks_of_a_table_drop_padding_before_its_bags_are_cut(void)
{
    write_text("t.csv", "y,c\n0,\"[3, 4, 5, 0, 0.0]\"\n1,\"[0, NA]\"\n0,0\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of(JOB("list_separator: ',', missing: NA",
                    DIRECT("c", "missing: 0, max_bag_size: 2") "," DIRECT("all", "features: c"))),
        "0 [4 5] [3 4 5 0 0]; 1 [] [0]; 0 [] [0]; ");
    CU_ASSERT_STRING_EQUAL(
        rows_of(JOB("list_separator: ',', missing: NA", DIRECT("c", "missing: 4"))),
        "0 [3 5 0 0]; 1 [0]; 0 [0]; ");
}

static void a_tuple_is_a_list_but_a_word_keeps_its_parentheses(void)
{
    write_text("t.csv", "y,c\n1,\"3,4,none\"\n0,\"(3, 4)\"\n1,\"(4,)\"\n0,(3)\n1,()\n"
                        "0,(none)\n1,\"(3),(none)\"\n0,\"('a (b)', 'none')\"\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB("list_separator: ','", "{name: c, dim: 1}")),
                           "1 [1 2 3]; 0 [1 2]; 1 [2]; 0 [1]; 1 []; 0 [4]; 1 [5 4]; 0 [6 3]; ");
}

static void the_lists_of_r_and_scala_lose_their_names(void)
{
    write_text("t.csv", "y,c\n1,\"3,4\"\n0,\"c(3, 4)\"\n1,WrappedArray(4)\n0,List()\n1,cat(3)\n");
    const char *expected = "1 [1 2]; 0 [1 2]; 1 [2]; 0 []; 1 [3]; ";
    CU_ASSERT_STRING_EQUAL(rows_of(JOB("list_separator: ','", "{name: c, dim: 1}")), expected);
    CU_ASSERT_STRING_EQUAL(rows_of(JOB("lists: c", "{name: c, dim: 1}")), expected);
}

static void a_history_with_control_characters_shares_the_table_of_its_item(void)
{
    write_text("t.csv", "y,item,history\n1,b,a\002b\002c\n0,c,\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of(JOB("", "{name: t, dim: 1, features: [item, history], list_separator: \"\\x02\"}")),
        "1 [1] [2 1 3]; 0 [3] []; ");
}

static void typed_lists_hold_histories_weighted_ids_and_numbers(void)
{
    write_text(
        "t.csv",
        "{\"y\": 1, \"item\": 2, \"history\": [1, 2, 0], \"c\": [\"(3)\"], \"v\": [0, null]}\n"
        "{\"y\": 0, \"item\": 3, \"history\": [], \"c\": [\"3:2\", \"(3):1\"], \"v\": [null, "
        "7]}\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of(JOB("dense: {column: v, size: 2}",
                    DIRECT("t", "features: [item, history], missing: 0") ", {name: c, dim: 1, "
                                                                         "weight_separator: ':'}")),
        "1 0 0 [2] [1 2] [1]; 0 0 7 [3] [] [2 1]; ");
}

static void assert_weights(const corpus *c, const double *expected, int64_t count)
{
    const sb_batch_arrays *arrays = &batch_of_all(c, &c->splits.train)->batch.arrays;
    CU_ASSERT(arrays->weight_count == count && all_close(arrays->weights, expected, count, 1e-7));
}

#define WEIGHTED(keys) DIRECT("c", "weight_separator: ':', " keys)

static void an_item_may_have_a_weight_and_all_others_weigh_one(void)
{
    write_text("t.csv", "y,c,d\n1,\"7:0.5,8,0:3,9 : -2e0\",1\n0,,\"2,3\"\n1,\"{'5': 0.25}\",\n");
    corpus c;
    MUST(load_corpus(JOB("list_separator: ','", WEIGHTED("missing: 0") "," DIRECT("d", "")), &c));
    CU_ASSERT_STRING_EQUAL(describe_rows(&c, &c.splits.train),
                           "1 [7 8 9] [1]; 0 [] [2 3]; 1 [5] []; ");
    assert_weights(&c, (double[]){0.5, 1, -2, 0.25, 1, 1, 1}, 7);
    write_text("t.csv", "y,c\n1,7:high\n");
    ASSERT_REFUSED(load_corpus(JOB("", WEIGHTED("")), &c),
                   "t.csv:2: column \"c\": the item \"7:high\" does not end in a weight");
}

static void a_mean_divides_by_the_weights_of_the_ids_that_are_kept(void)
{
    write_text("t.csv", "y,c,k\n1,6:9|7:1|8:-3,a\n0,5:0,a\n1,4:2,b\n");
    write_text("j.csv", "k,d\na,1|2|3|4\n");
    corpus c;
    MUST(load_corpus(
        JOB("list_separator: '|', join: {file: j.csv, key: k}",
            WEIGHTED("pooling: mean, max_bag_size: 2") "," DIRECT("d", "pooling: mean")),
        &c));
    assert_weights(&c, (double[]){0.25, -0.75, 0, 1, 0.25, 0.25, 0.25, 0.25}, 8);
    CU_ASSERT(c.tables[0].pooling == SB_POOLING_SUM && c.tables[1].pooling == SB_POOLING_SUM);
}

const CU_TestInfo BAG_TESTS[] = {
    TEST(a_time_gives_its_hour_and_its_weekday),
    TEST(a_list_separator_within_one_time_does_not_split_it),
    TEST(the_marks_of_a_table_drop_padding_before_its_bags_are_cut),
    TEST(a_tuple_is_a_list_but_a_word_keeps_its_parentheses),
    TEST(the_lists_of_r_and_scala_lose_their_names),
    TEST(a_history_with_control_characters_shares_the_table_of_its_item),
    TEST(typed_lists_hold_histories_weighted_ids_and_numbers),
    TEST(an_item_may_have_a_weight_and_all_others_weigh_one),
    TEST(a_mean_divides_by_the_weights_of_the_ids_that_are_kept),
    CU_TEST_INFO_NULL,
};
