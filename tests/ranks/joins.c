/* Files of users and items, attached by key. */
#include "ranks/data.h"

#define TABLES \
    "tables: [{name: user, dim: 1}, {name: city, dim: 1}, {name: tags, dim: 1, list_separator: " \
    "'|'}]"
#define ITEMS \
    "{file: items.dat, key: item, file_key: id, separator: '::', columns: [id, tags, price]}"
#define JOB_WITH(users) \
    "data: {train: t.csv, label: y, dense: [price, hour, age], join: [" users ", " ITEMS \
    "]}\n" TABLES
#define JOB JOB_WITH("{file: users.tsv, key: user}")

static void write_files(const char *users)
{
    write_text("t.csv", "y,user,item,hour\n1,ann,7,1\n0,bob,7,2\n1,ann,8,3\n0,eve,7,4\n1,,8,5\n");
    write_text("users.tsv", users);
    write_text("items.dat", "9::unsold::1\n8::::20\n7::red|big::10\n");
}

static const char USERS[] =
    "Our users\nAge\tUser\tCity\n30\tbob\tRome\n40\tann\tOslo\n30\tbob\tRome\n";

static void a_row_gets_the_cells_of_its_keys_or_else_empty_ones(void)
{
    corpus c;
    write_files(USERS);
    MUST(load_corpus(JOB, &c));
    CU_ASSERT_STRING_EQUAL(
        describe_rows(&c, &c.splits.train),
        "1 10 1 40 [1] [1] [1 2]; 0 10 2 30 [2] [2] [1 2]; 1 20 3 40 [1] [1] []; "
        "0 10 4 0 [3] [] [1 2]; 1 20 5 0 [] [] []; ");
    CU_ASSERT_EQUAL(c.tables[2].rows, 3);
    assert_warns(&c, "\"user\": 2 of 5 sampled training rows have no match in");
}

static void a_batch_has_each_joined_row_once(void)
{
    corpus c;
    write_files(USERS);
    MUST(load_corpus(JOB, &c));
    sb_ints strides = batch_of_all(&c, &c.splits.train)->batch.arrays.stride_per_key_per_rank;
    CU_ASSERT(ints_at(strides, 0) == 5 && ints_at(strides, 1) == 3 && ints_at(strides, 2) == 2);
}

static void an_ambiguous_join_is_refused(void)
{
    const char *const cases[][2] = {
        {"user,age,city\nann,1,a\nann,2,a\n",
         "users.tsv:3: column \"user\": \"ann\" is also the key"},
        {"user,age,city\n,1,a\n", "users.tsv:2: column \"user\": \"\" is empty"},
        {"user,age,city,hour\nann,1,a,2\n", "column \"hour\" is in a joined file too"},
        {"user,age,city,price\nann,1,a,2\n", "column \"price\" is in both"},
        {"user,other\nann,1\n", "the job reads none of its columns"},
        {"name,age,city\nann,1,a\n", "there is no column \"user\""},
    };
    corpus c;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_files(cases[i][0]);
        ASSERT_REFUSED(load_corpus(JOB, &c), cases[i][1]);
    }
    write_files("user,age,city,hour,price\nann,1,a,9,9\n");
    CU_ASSERT_NSTRING_EQUAL(rows_of(JOB_WITH("{file: users.tsv, key: user, take: [age, city]}")),
                            "1 10 1 1 [1]", 12);
}

const CU_TestInfo JOIN_TESTS[] = {
    TEST(a_row_gets_the_cells_of_its_keys_or_else_empty_ones),
    TEST(a_batch_has_each_joined_row_once),
    TEST(an_ambiguous_join_is_refused),
    CU_TEST_INFO_NULL,
};
