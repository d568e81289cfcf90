/* JSON Lines as programs write it: each file gives the clean rows, or an error with its cause. */
#include <stdio.h>
#include <zlib.h>

#include "ranks/data.h"

#define JOB_OF(data, table) \
    "data: {train: d.json, label: y" data "}\ntables: [{dim: 1, " table "}]\n"
#define JOB JOB_OF(", dense: [x]", "name: c")
#define DIRECT ", rows: 99, ids: direct"

static const char CLEAN_ROWS[] = "1 2.5 [1]; 0 -3 [2]; 1 0 [1]; ";

/* The tests write ' for ", which would need a backslash. */
static const char *as_json(const char *text)
{
    char *json = memcpy(NEW(char, span_of(text).length + 1), text, strlen(text) + 1);
    for (char *at = json; (at = strchr(at, '\''));) {
        *at = '"';
    }
    return json;
}

static void write_json(const char *name, const char *text)
{
    write_text(name, as_json(text));
}

/* Writes `last` after more rows than a reader looks at when it opens the file. */
static void write_late(const char *name, const char *usual, const char *last)
{
    FILE *out = fopen(test_path(name), "w");
    for (int i = 0; i < 300; i++) {
        fprintf(out, "%s\n", as_json(usual));
    }
    fputs(as_json(last), out);
    fclose(out);
}

static const char *last_rows(const char *job_text, size_t length)
{
    const char *rows = rows_of(job_text);
    return rows + strlen(rows) - length;
}

#define ASSERT_ROWS_END(job_text, expected) \
    CU_ASSERT_STRING_EQUAL(last_rows(job_text, strlen(expected)), expected)

static void ordinary_ways_of_writing_give_the_clean_rows(void)
{
    const char *const files[] = {
        "{'y':1,'x':2.5,'c':'a'}\n{'y':0,'x':-3,'c':'b'}\n{'y':1,'x':null,'c':'a'}\n",
        "{'c':'a','x':25e-1,'y':true}\n{'y':false,'c':'b','x':-3.0}\n{'y':true,'c':'a'}",
        "{'y':'1','x':'2.5','c':' "
        "a'}\n{'y':'0','x':'-3','c':'b'}\n{'y':'1','x':'','c':'\\u0061'}\n",
        "\xEF\xBB\xBF\r\n {'Y': 1, 'X': 2.5, 'C': 'a'}\r\n\r\n\xEF\xBB\xBF{'Y': 0, 'X': -3, 'C': "
        "'NaN'}\r\n{'Y': 1, 'X': NaN, 'C': 'a'}\r\n",
        "{'y':1,'x':2.5,'c':7,'X':9,'z':[{'c':[[Infinity]]}]}\n{'y':0,'x':-3,'c':'\\' 7,\\\\'}\n"
        "{'y':1,'x':{},'c':7.0,'z':-Infinity}\n",
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        write_json("d.json", files[i]);
        CU_ASSERT_STRING_EQUAL(rows_of(JOB), CLEAN_ROWS);
    }
    gzFile out = gzopen(test_path("d.json"), "wb");
    gzputs(out, as_json(files[0]));
    gzclose(out);
    CU_ASSERT_STRING_EQUAL(rows_of(JOB), CLEAN_ROWS);
}

static void text_with_braces_is_not_taken_for_json(void)
{
    const char *const files[] = {
        "{id},y,x,c\n{1},1,2.5,a\n{2},0,-3,b\n{3},1,,a\n",
        "{}\ty\tx\tc\n{'k':1}\t1\t2.5\ta\n{'k':2}\t0\t-3\tb\n{}\t1\t\ta\n",
        "{'exported': 'today'}\ny,x,c\n1,2.5,a\n0,-3,b\n1,,a\n",
        "[{note}]\ny,x,c\n1,2.5,a\n0,-3,b\n1,,a\n",
    };
    for (int i = 0; i < COUNT_OF(files); i++) {
        write_json("d.json", files[i]);
        CU_ASSERT_STRING_EQUAL(rows_of(JOB), CLEAN_ROWS);
    }
}

static void a_key_may_first_come_late_or_in_another_part(void)
{
    write_late("d.json", "{'y':1,'c':'a'}", "{'X':4,'y':0}");
    ASSERT_ROWS_END(JOB, "1 0 [1]; 0 4 []; ");
    write_json("1.json", "{'y':1}\n");
    write_late("2.json", "{'y':1,'c':'a'}", "{'y':0,'o':{'\\u00e9':4}}");
    ASSERT_ROWS_END(
        "data: {train: '[12].json', label: y, dense: o.\xC3\xA9}\ntables: [{name: c, dim: 1}]",
        "0 4 []; ");
}

static void a_column_that_no_row_has_is_refused(void)
{
    corpus c;
    write_late("d.json", "{'y':1,'c':'a'}", "{'y':0,'xx':4,'o':{'x':1}}");
    ASSERT_REFUSED(load_corpus(JOB, &c), "d.json: there is no column \"x\" in any row");
    write_json("e.json", "{'y':1,'cc':'a'}\n");
    ASSERT_REFUSED(load_corpus(JOB_OF(", eval: e.json", "name: c"), &c),
                   "e.json: there is no column \"c\" in any row");
    write_json("e.json", "{'entries':[]}\n");
    ASSERT_REFUSED(
        load_corpus("data: {train: '?.json', label: y}\ntables: [{name: c, dim: 1}]", &c),
        "e.json: there is no column \"y\"");
}

static void objects_give_columns_and_arrays_give_lists(void)
{
    write_json("d.json",
               "{'y':1,'u':null}\n{'y':0,'u':{'geo':{'c':5},'age':30}}\n"
               "{'y':1,'u.geo.c':[6,null,'7']}\n{'y':0,'u':{'geo':[{'c':8},{},{'c':9}]}}\n"
               "{'y':1,'u':{'geo':{'c':[]}}}\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF(", dense: u.age", "name: t, features: u.geo.c" DIRECT)),
                           "1 0 []; 0 30 [5]; 1 0 [6 7]; 0 0 [8 9]; 1 0 []; ");
    write_late("d.json", "{'y':1,'c':'1|2'}", "{'y':0,'c':[3,4]}\n{'y':0,'c':'5|6'}");
    ASSERT_ROWS_END(JOB_OF("", "name: c, list_separator: '|'" DIRECT),
                    "1 [1 2]; 0 [3 4]; 0 [5 6]; ");
}

static void arrays_make_a_column_a_list_in_text_too(void)
{
    write_text("1.csv", "y,c\n1,\"[1, 2]\"\n");
    write_late("2.json", "{'y':1,'c':null}", "{'y':0,'c':[3,4]}");
    const char *rows =
        rows_of("data: {train: [1.csv, 2.json], label: y}\ntables: [{name: c, dim: 1" DIRECT "}]");
    CU_ASSERT_NSTRING_EQUAL(rows, "1 [1 2]; 1 []; ", strlen("1 [1 2]; 1 []; "));
}

static void cells_have_the_digits_of_the_file_and_items_their_places(void)
{
    const char *const cases[][2] = {
        {"18446744073709551615", "18446744073709551615"},
        {"-123456789012345678901234567890", "-123456789012345678901234567890"},
        {"1.10", "1.10"},
        {"-Infinity", "-inf"},
        {"[null,1,NaN,2,null]", "\x1f"
                                "1\x1f\x1f"
                                "2\x1f"},
        {"[{},{'k':1},{'j':2}]", "\x1f"
                                 "1\x1f"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = NULL;
        const char *column = strchr(cases[i][0], '{') ? "c.k" : "c";
        MUST(arena_print(&test_memory, &text, "{'c':%s}", cases[i][0]));
        source_request request = {write_text("d.json", as_json(text)), &DATA_DEFAULTS.dialect,
                                  .columns = {&column, 1}};
        source *from = NEW(source, 1);
        bool has_row = false;
        MUST(source_open(&test_memory, &request, from));
        MUST(source_next(from, &has_row));
        MUST(source_check_row(from));
        CU_ASSERT(span_equals(source_cell(from, 0), span_of(cases[i][1])));
    }
}

static void a_bad_line_is_a_bad_row_with_its_number(void)
{
    const char *const cases[][2] = {
        {"{'y':1,'x':", "d.json:301: the line is not one JSON object"},
        {"\n[1,2]", "d.json:302: the line is not one JSON object: it is another value"},
        {"{'y':1}{'y':0}", "d.json:301: the line is not one JSON object"},
        {"{'y':1,'x':1.2.3}", "d.json:301: the line is not one JSON object"},
        {"{'y':1,'y':0}", "duplicate object key"},
        {"{'y':1,'c':'a','C':'b'}", "d.json:301: the row has column \"C\" twice"},
        {"{'y':1,'c':{'id':1}}", "d.json:301: column \"c\" holds an object"},
        {"{'y':1,'x':'much'}", "d.json:301: column \"x\": \"much\" is not a number"},
        {"{'y':2}", "d.json:301: column \"y\": \"2\" is not a label"},
    };
    corpus c;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_late("d.json", "{'y':1,'x':2,'c':'a'}", cases[i][0]);
        ASSERT_REFUSED(load_corpus(JOB, &c), cases[i][1]);
    }
    write_json("d.json", "'c':'z'}\n{'y':1,'x':2.5,'c':'a'}\n{'y':0,'x':-3,'c':'b'}\n{'y':0,\n"
                         "{'y':1,'c':'a'}\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB_OF(", dense: x, max_bad_rows: 2", "name: c")), CLEAN_ROWS);
}

static void other_json_is_refused_with_what_to_do(void)
{
    const char *const cases[][2] = {
        {"[{'y':1,'x':2,'c':'a'},{'y':0,'x':2,'c':'b'}]", "d.json: is one JSON array"},
        {"[\n  {'y':1,'x':2,'c':'a'},\n  {'y':0,'x':2,'c':'b'}\n]\n", "jq -c '.[]'"},
        {"[\n  {'y':1,'x':2,'c':'a'}\n]\n", "d.json: is one JSON array"},
        {"{\n  'y': 1,\n  'c': 'a'\n}\n", "convert it with jq -c ."},
    };
    corpus c;
    for (int i = 0; i < COUNT_OF(cases); i++) {
        write_json("d.json", cases[i][0]);
        ASSERT_REFUSED(load_corpus(JOB, &c), cases[i][1]);
    }
}

static void a_join_supplies_the_keys_of_any_of_its_rows(void)
{
    write_json("d.json", "{'y':1,'user':1}\n{'y':0,'user':2}\n");
    write_late("users.json", "{'user':1}", "{'user':2,'c':[7,8]}");
    CU_ASSERT_STRING_EQUAL(
        rows_of(JOB_OF(", join: {file: users.json, key: user}", "name: c" DIRECT)),
        "1 []; 0 [7 8]; ");
}

const CU_TestInfo JSON_LINES_TESTS[] = {
    TEST(ordinary_ways_of_writing_give_the_clean_rows),
    TEST(text_with_braces_is_not_taken_for_json),
    TEST(a_key_may_first_come_late_or_in_another_part),
    TEST(a_column_that_no_row_has_is_refused),
    TEST(objects_give_columns_and_arrays_give_lists),
    TEST(arrays_make_a_column_a_list_in_text_too),
    TEST(cells_have_the_digits_of_the_file_and_items_their_places),
    TEST(a_bad_line_is_a_bad_row_with_its_number),
    TEST(other_json_is_refused_with_what_to_do),
    TEST(a_join_supplies_the_keys_of_any_of_its_rows),
    CU_TEST_INFO_NULL,
};
