/* Data files as people save them: each gives the clean file's rows, or an error with its cause. */
#include <stdio.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "ranks/data.h"

#define JOB "data: {train: d.csv, label: y, dense: [x]}\ntables: [{name: c, dim: 1}]\n"
#define CRITEO_JOB \
    "data: {train: d.csv, format: criteo}\ntables: [{name: C26, dim: 1, rows: 99, ids: direct}]\n"
#define CRITEO_ROW(s) \
    "1" s "-2" s s s s s s s s s s s s "7" s s s s s s s s s s s s s s s s s s s s s s s s s s "4" \
    "2"

static const char CLEAN_ROWS[] = "1 2.5 [1]; 0 -3 [2]; 1 0 [1]; ";

static void ordinary_ways_of_saving_give_the_clean_rows(void)
{
    const char *const files[] = {
        "y,x,c\n1,2.5,a\n0,-3,b\n1,,a\n",
        "y,x,c\n1,2.5,a\n0,-3,b\n1,,a",
        "y\tx\tc\n1\t2.5\ta\n0\t-3\tb\n1\t\ta\n",
        "y\tx\tc\n1\t2,5\ta\n0\t-3,000\tb\n1\t\ta\n",
        "y|x|c\n1|2.5|a\n0|-3|b\n1||a\n",
        "y;x;c\n1;2.5;a\n0;-3;b\n1;;a\n",
        "y;x;c\n1,0;2,5;a\n0,0;-3,0;b\n1,0;;a\n",
        "\xEF\xBB\xBFy,x,c\r\n1,2.5,a\r\n0,-3,b\r\n1,,a\r\n",
        "y,x,c\r1,2.5,a\r0,-3,b\r1,,a\r",
        "C , Y , extra , X\n a , yes , , 25e-1\n b , NO , 9 , -3\n a , True , , \n",
        "\"Clicks\" for May, by x\n,,\n\ny,x,c\n1,2.5,a\n\n,,\n-1,-3,b\n  \n1.0,,a\n\n",
        "\"y\",\"x\",\"c\"\n\"1\",\"2.5\",\"a\"\n0,-3, \"b,\"\"\nb\" \n\"1\",\"\",a\n",
        "y,x,c\nY,2.5,a\ny,x,c\nf,-3,b\nt,,a\n",
        "\"\",\"y\",\"x\",\"c\"\n\"1\",1,2.5,\"a\"\n\"2\",0,-3,\"b\"\n\"3\",1,,\"a\"\n",
        "\"y\" \"x\" \"c\"\n\"1\" 1 2.5 \"a\"\n\"2\" 0 -3 \"b b\"\n\"3\" 1  \"a\"\n",
        "y\tx\tc\nann\t1\t2.5\ta\n\nbob\t0\t-3\tb\neve\t1\t\ta\n",
        "y,x,c\n1,1,2.5,a\n2,0,-3,b\n3,1,,a\n",
        "y,x,c\n1,2.5,\"a\\\"\n0,-3,\"b\\\"\"b\nb\"\n1,,a\\\n",
        "y,x,c,X\n1,2.5,a,9\n0,-3,5\" b,9\n1,,a,9\n",
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        write_text("d.csv", files[i]);
        CU_ASSERT_STRING_EQUAL(rows_of(JOB), CLEAN_ROWS);
    }
}

static void a_bad_file_is_refused_with_the_place(void)
{
    const char *const cases[][2] = {
        {"y,x,c\n1,2,a\n\n1,n/a,b\n", "d.csv:4: column \"x\": \"n/a\" is not a number"},
        {"y,x,c\n1,2,\"a\nb\"\n2,2,a\n", "d.csv:4: column \"y\": \"2\" is not a label"},
        {"y,x,c\n0,2,a\n1,2,a\n-1,2,a\n", "d.csv:4: column \"y\": the labels hold both 0 and -1"},
        {"y,x,c\n,2,a\n",
         "d.csv: has no rows to train on, but for bad and dropped ones, or ones with no"},
        {"y,x,c\n1,\"1,234\",a\n", "remove thousands marks"},
        {"y\tx\tc\n1\t7\ta\n1\t3.798\ta\n", "d.csv:3: a number like 1.500"},
        {"y\tx\tc\n1\t3,798\ta\n1\t0.5\ta\n", "d.csv:2: a number like 1,500"},
        {"y;x;c\n1;1.234;a\n", "d.csv:2: a number like 1.500"},
        {"y;x;c\n1;1.234;a\n1;2,5;a\n", "d.csv:2: a number like 1.500"},
        {"y;x;c\n1;2,5;a\n1;1.234;a\n", "d.csv:3: a number like 1.500"},
        {"y;x;c\n1;2,5;a\n1;1.5;a\n", "d.csv:3: some numbers have a decimal point"},
        {"1 3:1 9:0.5\n", "libsvm"},
        {"-1\t0:3:1\t1:9:0.5\n", "libffm"},
        {"Obj\x01", "is Avro"},
        {"ARROW1", "is Feather"},
        {"\xff\xff\xff\xff", "Arrow's IPC format"},
        {"PK\x03\x04", "a zip archive or a spreadsheet"},
        {"BZh91AY&SY", "compressed with bzip2"},
        {"BZh11AY&SY", "compressed with bzip2"},
        {"\x28\xb5\x2f\xfd\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff\xff",
         "the zstd data is damaged"},
        {"y,x,c\n1,2\n", "d.csv:2: the row has 2 cells, and should have 3"},
        {"y,x,c\n1,2,a,\n", "d.csv:2: the row has 4 cells"},
        {"y,x,c\n1,2,\"a\n1,2,b\n", "d.csv:2: cell 3: a quote is never closed"},
        {"y,x,c\n1,2,\"a\"b\n", "d.csv:2: cell 3: text follows a closing quote"},
        {"y,x,c\n1,2,\"a\\\"b\"\n", "set data.escape: backslash"},
        {"y,x,c\n1,2,\"a\\\",b\"\n", "set data.escape: backslash"},
        {"y,x,c\n1,2,\"12\\\"\"\n0,3,b\n", "set data.escape: backslash"},
        {"y,x,c\n1,2,\"12\\\"\"\nsize\"\n", "d.csv:2: cell 3: a quote is not closed on its line"},
        {"y,x,c,\"\\\"q\\\"\"\n1,2,a,b\n", "d.csv:1: the line has a backslash before a quote"},
        {"y,x,c\n1,1,2,a\n", "d.csv:2: the row has 4 cells"},
        {"y,x,c\n1,1,2,\n0,1,2,\n", "d.csv:2: the row has 4 cells"},
        {"y,x,c\n1,1,2,a\n1,0,2,b\n", "d.csv:2: the row has 4 cells"},
        {"y,x,c\n1,1,2,a\n0,1,b\n", "d.csv:2: the row has 4 cells"},
        {"y,x,c\n1,1,Oslo, Norway\n0,1,Rome, Italy\n", "d.csv:2: the row has 4 cells"},
        {"title\ny,x,cc\n1,2,a\n", "d.csv:2: there is no column \"c\""},
        {"y,x,c,c\n1,2,a,b\n", "column \"c\" twice"},
        {"1,2,a\n0,3,b\n", "add a header"},
        {"y,x,c\n", "has no rows to train on"},
        {"\n\n", "d.csv: is empty"},
    };
    corpus c;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("d.csv", cases[i][0]);
        ASSERT_REFUSED(load_corpus(JOB, &c), cases[i][1]);
    }
    write_bytes("d.csv", "\xFF\xFEy\0,\0x\0", 8);
    ASSERT_REFUSED(load_corpus(JOB, &c), "save UTF-16");
    write_bytes("d.csv", memset(NEW(char, MAX_ROW_BYTES + 1), 'a', MAX_ROW_BYTES + 1),
                MAX_ROW_BYTES + 1);
    ASSERT_REFUSED(load_corpus(JOB, &c), "d.csv:1: the row passes the limit of 8.0 MiB");
}

static void a_doubtful_number_is_settled_by_the_file_or_the_job(void)
{
    write_text("d.csv", "y;x;c\n1;1.234;a\n1;0.125;a\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB), "1 1.234 [1]; 1 0.125 [1]; ");
    corpus c; /* one of the two rows is held out, and still shows the mark */
    MUST(load_corpus("data: {train: d.csv, label: y, dense: x, eval_fraction: 0.5}\n"
                     "tables: [{name: c, dim: 1}]",
                     &c));
    CU_ASSERT(c.splits.train.row_count == 1 && c.splits.eval.row_count == 1);
    write_text("d.csv", "y\tx\tc\n1\t1,234\ta\n");
    CU_ASSERT_STRING_EQUAL(rows_of("data: {train: d.csv, label: y, dense: x, decimal_mark: comma}\n"
                                   "tables: [{name: c, dim: 1}]"),
                           "1 1.234 [1]; ");
}

static void gzip_members_are_joined_and_a_cut_or_a_stray_tail_is_an_error(void)
{
    const char *path = test_path("d.csv");
    const char *const members[] = {"y,x,c\n1,2.5,a\n0,", "-3,b\n1,,a\n"};
    z_off_t bytes = 0;
    for (int i = 0; i < COUNT_OF(members); i++) {
        gzFile out = gzopen(path, "ab");
        gzputs(out, members[i]);
        gzflush(out, Z_FINISH);
        bytes = gzoffset(out);
        gzclose(out);
    }
    CU_ASSERT_STRING_EQUAL(rows_of(JOB), CLEAN_ROWS);
    corpus c;
    FILE *appended = fopen(path, "a");
    fputs("1,2,plain text after the last member\n", appended);
    fclose(appended);
    ASSERT_REFUSED(load_corpus(JOB, &c), "damaged");
    CU_ASSERT_EQUAL(truncate(path, bytes - 10), 0);
    ASSERT_REFUSED(load_corpus(JOB, &c), "cut off");
}

static void zeros_after_gzip_members_are_padding(void)
{
    const char *path = test_path("d.csv");
    const char *const members[] = {"y,x,c\n1,2.5,a\n", "0,-3,b\n1,,a\n"};
    for (int i = 0; i < COUNT_OF(members); i++) {
        gzFile out = gzopen(path, "ab");
        gzputs(out, members[i]);
        gzclose(out);
        CU_ASSERT_EQUAL(truncate(path, (i + 1) << 17), 0);
    }
    CU_ASSERT_STRING_EQUAL(rows_of(JOB), CLEAN_ROWS);
}

static void skippable_zstd_frames_may_stand_anywhere(void)
{
    const char skippable[] = {0x5e, 0x2a, 0x4d, 0x18, 2, 0, 0, 0, 'h', 'i'};
    const char *const frames[] = {"y,x,c\n1,2.5,a\n0,", "-3,b\n1,,a\n"};
    char packed[256];
    char *end = mempcpy(packed, skippable, sizeof skippable);
    for (int i = 0; i < COUNT_OF(frames); i++) {
        end += ZSTD_compress(end, sizeof packed / 4, frames[i], strlen(frames[i]), 3);
        end = mempcpy(end, skippable, sizeof skippable);
    }
    write_bytes("d.csv", packed, end - packed);
    CU_ASSERT_STRING_EQUAL(rows_of(JOB), CLEAN_ROWS);
}

static void zstd_frames_are_joined_and_a_cut_is_an_error(void)
{
    char packed[256];
    const char *const frames[] = {"y,x,c\n1,2.5,a\n0,", "-3,b\n1,,a\n"};
    size_t bytes = 0;
    for (int i = 0; i < COUNT_OF(frames); i++) {
        bytes +=
            ZSTD_compress(packed + bytes, sizeof packed - bytes, frames[i], strlen(frames[i]), 3);
    }
    write_bytes("d.csv", packed, (int64_t)bytes);
    CU_ASSERT_STRING_EQUAL(rows_of(JOB), CLEAN_ROWS);
    corpus c;
    write_bytes("d.csv", packed, (int64_t)bytes - 5);
    ASSERT_REFUSED(load_corpus(JOB, &c), "cut off");
}

#define JOB_WITH(keys) \
    "data: {train: d.csv, label: y, dense: [x], " keys "}\ntables: [{name: c, dim: 1}]\n"

static void what_a_job_states_about_its_files_gives_the_clean_rows(void)
{
    const char *const cases[][2] = {
        {JOB_WITH("separator: '::', columns: [y, x, c]"), "1::2.5::a:\n0::-3::b\n1::::a:\n"},
        {JOB_WITH("separator: ' '"), "y x c\n1 2.5 a\n0 -3 \"b b\"\n1  a\n"},
        {JOB_WITH("separator: '\\t', quotes: false"),
         "y\tx\tc\n1\t2.5\t\"a\n0\t-3\tb\"\n1\t\t\"a\n"},
        {JOB_WITH("escape: backslash"),
         "y,x,c\n1,2.5,\"5\\\"\"\n0,-3,\"\\\",\n\\\\\"\n1,\"\",5\"\n"},
        {JOB_WITH("escape: backslash"), "y,x,c\n1,2.5,\"a\\\\b\\c\"\n0,-3,abc\n1,,a\\b\\c\n"},
        {JOB_WITH("escape: backslash"), "y,x,c\n1,2.5,5\\\" a\n0,-3,b\\\n1,,\"5\\\" a\"\n"},
        {JOB_WITH("columns: [c, x, y]"), "|A title\na, 2.5, 1\nb, -3, 0\na, , 1\n\n"},
        {JOB_WITH("columns: [c, x, y]"), "y,x,c\n1,2.5,a\n0,-3,b\n1,,a\n"},
        {JOB_WITH("missing: ['?', NA]"), "y,x,c\n1,2.5,a\n0,-3,b\n1,NA,a\n"},
        {JOB_WITH("positive: [buy, 7]"), "y,x,c\nBuy,2.5,a\nview,-3,b\n7.0,,a\n"},
        {JOB_WITH("missing: -999"), "y,x,c\n1,2.5,a\n0,-3,b\n1,-999.0,a\n"},
        {JOB_WITH("list_separator: ','"), "y;x;c\n1;2.5;['a']\n0;-3;{b}\n1;;[a, ]\n"},
        {JOB_WITH("negative: view"), "y,x,c\nbuy,2.5,a\nview,-3,b\ncart,,a\n"},
        {JOB_WITH("threshold: 4, drop_labels: 3"), "y,x,c\n4,2.5,a\n3.0,1,c\n2.5,-3,b\n5,,a\n"},
        {JOB_WITH("max_bad_rows: 3"), "y,x,c\n1,x,z\n1,2.5,a\n1,2\n0,-3,b\n1,2,\"z\n1,,a\n"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("d.csv", cases[i][1]);
        CU_ASSERT_STRING_EQUAL(rows_of(cases[i][0]), CLEAN_ROWS);
    }
}

static void a_row_that_goes_against_what_a_job_states_is_refused(void)
{
    const char *const cases[][3] = {
        {JOB_WITH("positive: buy, negative: view"), "y,x,c\nbuy.,1,a\n",
         "d.csv:2: column \"y\": \"buy.\" is in none of"},
        {JOB_WITH("positive: buy, negative: '?', missing: '?'"), "y,x,c\n?,1,a\n",
         "not a label, but a missing value"},
        {JOB_WITH("threshold: 4"), "y,x,c\ngood,1,a\n", "not a number to compare"},
        {JOB_WITH("threshold: 500"), "y,x,c\n\"1,500\",1,a\n", "remove thousands marks"},
        {JOB_WITH("threshold: 500"), "y;x;c\n1.500;1;a\n", "d.csv:2: a number like 1.500"},
        {JOB_WITH("weight: x"), "y,x,c\n1,-1,a\n", "\"-1\" is not a weight"},
        {JOB_WITH("dense_transform: none"), "y,x,c\n1,1e39,a\n", "too large for a float"},
        {JOB_WITH("columns: [y, x, c]"), "1,2\n1,2,a\n",
         "d.csv:1: the row has 2 cells, but the job names 3"},
        {JOB_WITH("format: parquet"), "y,x,c\n1,1,a\n", "is not Parquet"},
        {JOB_WITH("drop_labels: 1"), "y,x,c\n1,1,a\n", "but for bad and dropped ones"},
        {JOB_WITH("max_bad_rows: 1"), "y,x,c\n1,1,a\n1\n2\n",
         "more bad rows than data.max_bad_rows, 1"},
    };
    corpus c;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_text("d.csv", cases[i][1]);
        ASSERT_REFUSED(load_corpus(cases[i][0], &c), cases[i][2]);
    }
    MUST(load_corpus(JOB_WITH("max_bad_rows: 2"), &c));
    CU_ASSERT_EQUAL(corpus_row_counts(&c).bad, 2);
    assert_warns(&c, "d.csv:3: the row has 1 cells");
}

static void files_must_agree_on_the_negative_label(void)
{
    corpus c;
    write_text("zero.csv", "y,c\n0,a\n1,a\n");
    write_text("minus.csv", "y,c\n-1,a\n1,a\n");
    ASSERT_REFUSED(load_corpus("data: {train: zero.csv, eval: minus.csv, label: y}\n"
                               "tables: [{name: c, dim: 1}]",
                               &c),
                   "zero.csv, and -1, in");
}

static void rows_survive_the_refilling_of_the_buffer(void)
{
    enum { ROWS = 70, FILLER = 300007 };
    FILE *out = fopen(test_path("d.csv"), "w");
    fprintf(out, "y,filler,x,c\r\n");
    for (int i = 0; i < ROWS; i++) {
        fprintf(out, "1,\"%*s\r\n\",%s,a\r\n", FILLER, "", i + 1 < ROWS ? "2" : "last");
    }
    fclose(out);
    corpus c;
    ASSERT_REFUSED(load_corpus(JOB, &c), "d.csv:140: column \"x\": \"last\"");
}

static void criteo_rows_need_no_header(void)
{
    const char *const files[] = {
        CRITEO_ROW("\t"),
        "\n" CRITEO_ROW(",") ",\n",
        "Label,I1,I2,I3,I4,I5,I6,I7,I8,I9,I10,I11,I12,I13,,,,,,,,,,,,,,,,,,,,,,,,,,"
        "C26\n" CRITEO_ROW(","),
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        write_text("d.csv", files[i]);
        CU_ASSERT_STRING_EQUAL(rows_of(CRITEO_JOB), "1 -2 0 0 0 0 0 0 0 0 0 0 0 7 [42]; ");
    }
    corpus c;
    write_text("d.csv", "1\t2\t3\n" CRITEO_ROW("\t"));
    ASSERT_REFUSED(load_corpus(CRITEO_JOB, &c),
                   "d.csv:1: the row has 3 cells, but a Criteo row has 40");
}

const CU_TestInfo TEXT_FILE_TESTS[] = {
    TEST(ordinary_ways_of_saving_give_the_clean_rows),
    TEST(a_bad_file_is_refused_with_the_place),
    TEST(a_doubtful_number_is_settled_by_the_file_or_the_job),
    TEST(gzip_members_are_joined_and_a_cut_or_a_stray_tail_is_an_error),
    TEST(zeros_after_gzip_members_are_padding),
    TEST(skippable_zstd_frames_may_stand_anywhere),
    TEST(zstd_frames_are_joined_and_a_cut_is_an_error),
    TEST(what_a_job_states_about_its_files_gives_the_clean_rows),
    TEST(a_row_that_goes_against_what_a_job_states_is_refused),
    TEST(files_must_agree_on_the_negative_label),
    TEST(rows_survive_the_refilling_of_the_buffer),
    TEST(criteo_rows_need_no_header),
    CU_TEST_INFO_NULL,
};
