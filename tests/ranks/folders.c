/* Folders as Spark, Hive and BigQuery write them. */
#include <unistd.h>
#include <zlib.h>

#include "base/folder.h"
#include "ranks/data.h"
#include "source/partition.h"
#include "source/walk.h"

#define JOB_OF(data) \
    "data: {label: y, " data "}\ntables: [{name: c, dim: 1, rows: 99, ids: direct}]\n"

static void write_part(const char *name, const char *text)
{
    const char *folder = NULL;
    MUST(path_folder(&test_memory, test_path(name), &folder));
    MUST(folder_create(folder));
    write_text(name, text);
}

static void write_days(void)
{
    write_part("d/day=10/c=3/part-0.csv", "y\n1\n");
    write_part("d/day=2/c=__HIVE_DEFAULT_PARTITION__/part-0.json", "{\"y\":0}\n");
    write_part("d/day=2/c=4/part-0.csv", "y,C\n1,5\n");
}

static void folders_give_columns_and_a_files_own_column_wins(void)
{
    write_days();
    const char *const jobs[] = {JOB_OF("dense: day, train: d"), JOB_OF("dense: day, train: d/"),
                                JOB_OF("dense: day, train: 'd/day=*'"),
                                JOB_OF("dense: day, train: 'd/*/*/part-*'"),
                                JOB_OF("dense: day, train: [d/day=2, d/day=10/c=3/part-0.csv]")};
    for (int i = 0; i < COUNT_OF(jobs); i++) {
        CU_ASSERT_STRING_EQUAL(rows_of(jobs[i]), "1 2 [5]; 0 2 []; 1 10 [3]; ");
    }
}

static void the_label_and_a_file_with_no_header_may_be_partitioned(void)
{
    write_part("d/y=0/000000_0", "7\0011\n8\0012\n");
    write_part("d/y=1/HIVE_UNION_SUBDIR_1/000000_0", "9\0013\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: d, separator: \"\\x01\", columns: [c, x]")),
                           "0 [7]; 0 [8]; 1 [9]; ");
}

static void names_are_decoded_and_the_path_is_followed(void)
{
    partition p;
    MUST(partition_of_path(&test_memory,
                           "/=x/k=old/gone=1/.././a%20b=12%3a30%2F5%+%zz=/K=new//file=1.csv", &p));
    CU_ASSERT_EQUAL_FATAL(p.keys.count, 2);
    CU_ASSERT(span_equals(p.values[0], span_of("new")));
    CU_ASSERT(span_equals(p.keys.items[1], span_of("a b")));
    CU_ASSERT(span_equals(p.values[1], span_of("12:30/5%+%zz=")));
}

static void what_writers_leave_and_empty_parts_are_passed_over(void)
{
    const char *const leftovers[] = {"d/_SUCCESS",          "d/_delta_log/0.json",
                                     "d/_temporary/0.csv",  "d/.hive-staging=1/0.csv",
                                     "d/c=1_$folder$",      "d/c=1/.part-1.crc",
                                     "d/c=1/part-1.crc",    "d/c=1/part-2._COPYING_",
                                     "d/c=1/_committed_a=1"};
    for (int i = 0; i < COUNT_OF(leftovers); i++) {
        write_part(leftovers[i], "y,c\n1,9\n");
    }
    write_part("d/c=0/part-0", "");
    write_part("d/c=0/part-1", "y\n");
    write_part("d/c=0/part-2", "\"\"\n\n");
    gzclose(gzopen(test_path("d/c=0/part-3"), "wb"));
    write_part("d/c=1/part-1", "y\n1\n");
    write_part("d/c=2/part-1", "");
    write_part("d/_k=1/part-1", "y,c\n0,3\n");
    MUST(folder_create(test_path("d/c=5")));
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: d")), "0 [3]; 1 [1]; ");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: 'd/*/*'")), "0 [3]; 1 [1]; ");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: 'd/_temporary/*'")), "1 [9]; ");
    corpus c;
    ASSERT_REFUSED(load_corpus(JOB_OF("train: d/c=0"), &c), "has no rows to train on");
    ASSERT_REFUSED(load_corpus(JOB_OF("train: d/c=2"), &c), "part-1: is empty");
    ASSERT_REFUSED(load_corpus(JOB_OF("train: d/c=5"), &c), "c=5: has no data file");
}

static void one_file_in_two_partitions_is_cached_for_each(void)
{
    write_part("d/c=1/part.csv", "y\n1\n");
    CU_ASSERT_EQUAL(symlink("c=1", test_path("d/c=2")), 0);
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: d")), "1 [1]; 1 [2]; ");
    int64_t parsed = parsed_files;
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: d/c=2")), "1 [2]; ");
    CU_ASSERT_EQUAL(parsed_files, parsed);
}

static void other_folders_loops_and_great_depths_are_refused(void)
{
    corpus c;
    write_part("a/test/part.csv", "y,c\n1,1\n");
    ASSERT_REFUSED(load_corpus(JOB_OF("train: a"), &c), "a/test: is a folder within the data");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: 'a/*'")), "1 [1]; ");
    write_part("b/c=1/part.csv", "y\n1\n");
    CU_ASSERT_EQUAL(symlink("..", test_path("b/c=1/k=1")), 0);
    ASSERT_REFUSED(load_corpus(JOB_OF("train: b"), &c), "k=1: leads back to");
    const char *folder = "deep";
    for (int i = 0; i < MAX_FOLDER_DEPTH; i++) {
        MUST(path_join(&test_memory, folder, "c=1", &folder));
    }
    const char *path = NULL;
    MUST(path_join(&test_memory, folder, "part.csv", &path));
    write_part(path, "y\n1\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: deep")), "1 [1]; ");
    MUST(path_join(&test_memory, folder, "c=2/part.csv", &path));
    write_part(path, "y\n1\n");
    ASSERT_REFUSED(load_corpus(JOB_OF("train: deep"), &c), "nested 32 deep");
}

static void a_join_supplies_the_keys_that_tell_its_files_apart(void)
{
    write_part("users/day=9/c=0/part.csv", "");
    write_part("users/day=9/c=1/part.csv", "user,age\nann,30\n");
    write_part("users/day=9/c=2/part.csv", "user,age\nbob,40\n");
    write_part("age=1/t.csv", "y,user,day\n1,bob,5\n0,ann,6\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of(JOB_OF("train: age=1, dense: [day, age], join: {file: users, key: user}")),
        "1 5 40 [2]; 0 6 30 [1]; ");
    write_part("keys/c=3/part.csv", "user\nann\n");
    write_part("keys/c=4/part.csv", "user\nbob\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF("train: age=1, join: {file: keys, key: user}")),
                           "1 [4]; 0 [3]; ");
    corpus c;
    write_part("c=7/t.csv", "y,user\n1,bob\n");
    ASSERT_REFUSED(load_corpus(JOB_OF("train: c=7, join: {file: users, key: user}"), &c),
                   "column \"c\" is in a joined file too");
}

const CU_TestInfo FOLDER_TESTS[] = {
    TEST(folders_give_columns_and_a_files_own_column_wins),
    TEST(the_label_and_a_file_with_no_header_may_be_partitioned),
    TEST(names_are_decoded_and_the_path_is_followed),
    TEST(what_writers_leave_and_empty_parts_are_passed_over),
    TEST(one_file_in_two_partitions_is_cached_for_each),
    TEST(other_folders_loops_and_great_depths_are_refused),
    TEST(a_join_supplies_the_keys_that_tell_its_files_apart),
    CU_TEST_INFO_NULL,
};
