/* Histories that are made from a log, and lists that run side by side as attention's keys. */
#include <stdio.h>

#include "batch/view.h"
#include "ranks/data.h"

enum { ROWS = 240, USERS = 6, ITEMS = 30, TIMES = 25, LENGTH = 7, NONE = -1 };

/* The features of LOG_JOB, in the batch's order. */
enum { ROW, PAST_ROWS, PAST_ITEMS, ITEM, KIND, PAST_KINDS };

#define ATTENTION(keys) \
    "model: {type: graph, blocks: [{name: a, type: attention, query: [item], keys: " keys \
    ", widths: [2]}], heads: [{inputs: [a]}]}\n"

#define LOG_JOB \
    "data: {label: y, %s, join: {file: items.csv, key: item, take: kind}, history: [\n" \
    "  &h {name: past_rows, of: row, by: user, time: t, length: 7, given: %s},\n" \
    "  {<<: *h, name: past_items, of: item}, {<<: *h, name: past_kinds, of: kind}]}\n" \
    "tables: [{name: row, dim: 1, rows: 240, ids: direct, features: [row, past_rows]},\n" \
    "  {name: item, dim: 1, features: [past_items, item], %s},\n" \
    "  {name: kind, dim: 1, features: [kind, past_kinds]}]\n" ATTENTION( \
        "[past_rows, past_items, past_kinds]")

typedef struct log_row {
    int64_t user; /* this and the next two may be NONE */
    int64_t time;
    int64_t item;
    int64_t label;
} log_row;

static log_row *draw_log(dice *d)
{
    log_row *rows = NEW(log_row, ROWS);
    for (log_row *r = rows; r < rows + ROWS; r++) {
        r->user = roll(d, USERS + 1) - 1;
        r->time = roll(d, TIMES + 1) - 1;
        r->item = roll(d, ITEMS + 1) - 1;
        r->label = roll(d, 2);
    }
    return rows;
}

static void print_cell(FILE *to, int64_t value)
{
    fprintf(to, value == NONE ? "," : ",%" PRId64, value);
}

/* Writes the rows from `first` on, in steps of `step`. */
static void write_log(const char *name, const log_row *rows, int64_t first, int64_t step)
{
    FILE *to = fopen(test_path(name), "w");
    fprintf(to, "row,user,t,item,y\n");
    for (int64_t i = first; i >= 0 && i < ROWS; i += step) {
        fprintf(to, "%" PRId64, i);
        print_cell(to, rows[i].user);
        print_cell(to, rows[i].time);
        print_cell(to, rows[i].item);
        fprintf(to, ",%" PRId64 "\n", rows[i].label);
    }
    fclose(to);
}

/* What a corpus gives one row of the log. */
typedef struct found_row {
    split split;
    int64_t counts[PAST_KINDS + 1];
    int64_t ids[PAST_KINDS + 1][LENGTH];
} found_row;

static void find_split(const corpus *c, const dataset *d, split s, found_row *found)
{
    part_reader *reader = NULL;
    record_list records = {0};
    decoded all = {.is_held_out = s != SPLIT_TRAIN};
    batch_view view = {0};
    MUST(dataset_new_reader(&test_memory, &reader));
    MUST(dataset_read(d, reader, (range){0, d->row_count}, &test_memory, &records));
    MUST(decoder_make_batch(&test_memory, &c->decoder, &records, LONE_THREAD, &all));
    MUST(batch_inspect(&test_memory, &all.samples.batch, &view));
    for (int64_t sample = 0; sample < d->row_count; sample++) {
        found_row row = {.split = s};
        for (int f = 0; f <= PAST_KINDS; f++) {
            const feature_view *feature = &view.features[f];
            const uint32_t *ends = feature->offsets + index_at(feature->inverse, sample);
            row.counts[f] = ends[1] - ends[0];
            for (int64_t i = 0; i < min64(row.counts[f], LENGTH); i++) {
                row.ids[f][i] = ints_at(feature->ids, ends[0] + i);
            }
        }
        found[row.ids[ROW][0]] = row;
    }
}

static const found_row *load_log(const char *files, const char *given, const char *ids)
{
    const char *job = NULL;
    corpus *c = NEW(corpus, 1);
    found_row *found = NEW(found_row, ROWS);
    write_text("items.csv", "item,kind\n1,a\n2,b\n3,\n4,a\n5,c\n6,b\n7,d\n8,a\n9,c\n10,e\n11,b\n");
    MUST(arena_print(&test_memory, &job, LOG_JOB, files, given, ids));
    MUST(load_corpus(job, c));
    find_split(c, &c->splits.train, SPLIT_TRAIN, found);
    find_split(c, &c->splits.eval, SPLIT_EVAL, found);
    find_split(c, &c->splits.test, SPLIT_TEST, found);
    return found;
}

typedef struct log_case {
    const log_row *rows;
    const found_row *found;
    bool is_given;
    int64_t no_item; /* the id that stands for an empty item */
} log_case;

static bool may_see(log_case c, int64_t row, int64_t other)
{
    const log_row *own = &c.rows[row];
    const log_row *past = &c.rows[other];
    return own->user != NONE && past->user == own->user && past->time != NONE &&
           past->time < own->time && (!c.is_given || past->label == 1) &&
           (c.found[row].split != SPLIT_TRAIN || c.found[other].split == SPLIT_TRAIN);
}

/* Any order of rows with equal times is right. A row's ids are those that it has as a sample. */
static bool has_latest_rows(log_case c, int64_t row)
{
    const found_row *own = &c.found[row];
    int64_t count = own->counts[PAST_ROWS];
    bool is_taken[ROWS] = {0};
    bool is_right =
        count <= LENGTH && own->counts[PAST_ITEMS] == count && own->counts[PAST_KINDS] == count;
    for (int64_t i = 0; is_right && i < count; i++) {
        int64_t other = own->ids[PAST_ROWS][i];
        const found_row *past = &c.found[other];
        is_right =
            may_see(c, row, other) && !is_taken[other] &&
            (i == 0 || c.rows[own->ids[PAST_ROWS][i - 1]].time <= c.rows[other].time) &&
            own->ids[PAST_ITEMS][i] == (past->counts[ITEM] ? past->ids[ITEM][0] : c.no_item) &&
            own->ids[PAST_KINDS][i] == (past->counts[KIND] ? past->ids[KIND][0] : 0);
        is_taken[other] = true;
    }
    for (int64_t other = 0; is_right && other < ROWS; other++) {
        is_right = is_taken[other] || !may_see(c, row, other) ||
                   (count == LENGTH && c.rows[other].time <= c.rows[own->ids[PAST_ROWS][0]].time);
    }
    return is_right;
}

#define BY_TIME "split_by: t, eval_fraction: 0.2, test_fraction: 0.2"

static void a_history_is_the_latest_earlier_rows_that_the_sample_may_see(void)
{
    const char *const cases[][3] = {
        {"train: t.csv, " BY_TIME, "null", "min_count: 6"},
        {"train: t.csv, eval_fraction: 0.3, test_fraction: 0.2", "y", "rows: 17"},
        {"train: t.csv, eval_fraction: 0.4, group_by: item", "null", "min_count: 1"},
        {"train: a.csv, eval: b.csv, earlier: t.csv", "y", "rows: 1024, ids: keyed"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const log_row *rows = draw_log(&(dice){.seed = (uint64_t)i});
        write_log("t.csv", rows, 0, 1);
        write_log("a.csv", rows, 0, 2);
        write_log("b.csv", rows, 1, 2);
        log_case c = {rows, load_log(cases[i][0], cases[i][1], cases[i][2]), cases[i][1][0] == 'y',
                      strstr(cases[i][2], "keyed") ? (int64_t)hash_span(span_of("")) : 0};
        int64_t right = 0;
        int64_t held_out = 0;
        for (int64_t row = 0; row < ROWS; row++) {
            right += has_latest_rows(c, row);
            held_out += c.found[row].split != SPLIT_TRAIN;
        }
        CU_ASSERT_EQUAL(right, ROWS);
        CU_ASSERT(held_out > ROWS / 10);
    }
}

static bool have_same_history(const found_row *a, const found_row *b)
{
    return a->counts[PAST_ROWS] == b->counts[PAST_ROWS] &&
           memcmp(a->ids[PAST_ROWS], b->ids[PAST_ROWS], sizeof a->ids[0]) == 0 &&
           memcmp(a->ids[PAST_ITEMS], b->ids[PAST_ITEMS], sizeof a->ids[0]) == 0;
}

/* The rows at the last unchanged time get other items and labels too. */
static void neither_later_rows_nor_the_files_order_change_a_history(void)
{
    const int64_t now = TIMES / 2;
    dice d = {.seed = 9};
    log_row *rows = draw_log(&d);
    write_log("t.csv", rows, 0, 1);
    const found_row *first = load_log("train: t.csv", "y", "rows: 1000");
    for (log_row *r = rows; r < rows + ROWS; r++) {
        if (r->time >= now) {
            r->user = r->time > now ? roll(&d, USERS) : r->user;
            r->item = roll(&d, ITEMS);
            r->label = 1 - r->label;
        }
    }
    write_log("a.csv", rows, ROWS - 1, -2);
    write_log("b.csv", rows, ROWS - 2, -2);
    const found_row *second = load_log("train: [a.csv, b.csv]", "y", "rows: 1000");
    int64_t changed[2] = {0};
    for (int64_t row = 0; row < ROWS; row++) {
        changed[rows[row].time > now] += !have_same_history(&first[row], &second[row]);
    }
    CU_ASSERT_EQUAL(changed[0], 0);
    CU_ASSERT(changed[1] > ROWS / 4);
}

#define JOB(data, table) \
    "data: {train: t.csv, label: y, history: {of: item, by: user, time: t, length: 3}" data "}\n" \
    "tables: [{name: history, dim: 1, rows: 99, ids: direct" table "}]\n"

static void times_keep_their_nanoseconds_and_equal_ones_do_not_see_each_other(void)
{
    const char *const times[][4] = {
        {"1700000000000000002", "1700000000000000001", "1700000000000000002",
         "1700000000000000003"},
        {"-9223372036854775807", "-9223372036854775808", "-9223372036854775807",
         "9223372036854775807"},
        {"2024-01-31 18:30:00", "2024-01-31 18:29:59.999999999", "2024-01-31T19:30:00.000+01:00",
         "2024-01-31 18:30:00.000000001"},
        {"0", "-0.5", "-0.0", "1e-9"},
    };
    for (int i = 0; i < COUNT_OF(times); i++) {
        const char *text = NULL;
        MUST(arena_print(&test_memory, &text,
                         "y,user,item,t\n1,u,3,%s\n0,u,1,%s\n1,u,2,%s\n0,u,4,%s\n", times[i][0],
                         times[i][1], times[i][2], times[i][3]));
        write_text("t.csv", text);
        CU_ASSERT_STRING_EQUAL(rows_of(JOB("", "")), "1 [1]; 0 []; 1 [1]; 0 [1 2 3]; ");
    }
}

static void a_history_skips_empty_values_and_is_cut_like_any_bag(void)
{
    write_text("t.csv", "y,user,item,t\n1,7,1,1\n0,7.0,2,2\n1,7,,3\nx,7,9,4\n1,7,3,5\n0,7,4,6\n"
                        "0,7,5,7\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB(", drop_labels: x", "")),
                           "1 []; 0 [1]; 1 [1 2]; 1 [1 2]; 0 [1 2 3]; 0 [2 3 4]; ");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB(", drop_labels: x", ", max_bag_size: 1")),
                           "1 []; 0 [1]; 1 [2]; 1 [2]; 0 [3]; 0 [4]; ");
}

static void unlabelled_and_bad_rows_count_and_dropped_ones_do_not(void)
{
    write_text("t.csv",
               "y,user,item,t,x\n,u,1,1,0\n1,u,2,2,bad\nx,u,3,3,0\n0,u,4,5,0\n1,u,5,6,0\n");
    write_text("e.csv", "y,user,item,t,x\n0,u,8,4,bad\n1,u,9,4,0\n");
    CU_ASSERT_STRING_EQUAL(
        rows_of(JOB(", eval: e.csv, dense: x, max_bad_rows: 2, drop_labels: x", "")),
        "nan 0 []; 0 0 [1 2]; 1 0 [1 2 4]; ");
}

static void a_row_counts_again_within_the_jobs_files_but_not_from_earlier_ones(void)
{
    write_text("t.csv", "y,user,item,t\n1,u,1,1\n1,u,1,1\n0,u,2,3\n");
    write_text("a.csv", "user,item,t\nu,1,1\nu,5,0\nu,6,3\n");
    write_text("b.csv", "t,item,user\n0,5,u\n");
    CU_ASSERT_STRING_EQUAL(rows_of(JOB(", earlier: [a.csv, b.csv]", "")),
                           "1 [5]; 1 [5]; 0 [5 1 1]; ");
}

static void a_vocabulary_counts_each_row_once(void)
{
    const char *const features[] = {"[history, item]", "[history]"};
    write_text("t.csv", "y,user,item,t\n1,u,a,1\n0,u,b,2\n1,u,b,3\n0,u,c,4\n");
    for (int i = 0; i < COUNT_OF(features); i++) {
        const char *job = NULL;
        corpus c;
        MUST(arena_print(&test_memory, &job,
                         "data: {train: t.csv, label: y, history: {of: item, by: user, time: t}}\n"
                         "tables: [{name: item, dim: 1, min_count: 2, features: %s}]",
                         features[i]));
        MUST(load_corpus(job, &c));
        CU_ASSERT_EQUAL(c.tables[0].rows, 2);
    }
}

static void a_log_that_gives_no_sound_history_is_refused_or_warned_of(void)
{
    corpus c;
    write_text("t.csv", "y,user,item,t\n1,u,1,1\n0,u,2|3,2\n");
    ASSERT_REFUSED(load_corpus(JOB("", ", list_separator: '|'"), &c),
                   "t.csv:3: column \"item\": is a list, but history");
    write_text("t.csv", "y,user,item,t\n1,u,1,1\n0,u,2,soon\n");
    ASSERT_REFUSED(load_corpus(JOB("", ""), &c), "t.csv:3: column \"t\": \"soon\"");
    write_text("t.csv", "y,user,item,t,History\n1,u,1,1,\n0,u,2,2,1\n");
    ASSERT_REFUSED(load_corpus(JOB("", ""), &c), "data.history makes one too");
    write_text("t.csv", "y,user,item,t\n1,u,1,1\n0,v,2,2\n");
    MUST(load_corpus(JOB("", ""), &c));
    assert_warns(&c, "history \"history\" is empty in all 2 sampled training rows");
}

static void a_history_that_cannot_be_made_is_refused_with_its_line(void)
{
    const char *const cases[][2] = {
        {"history: {of: item}", "job:1: a history needs of and by"},
        {"history: {of: item, by: u}", "job:1: history \"history\": needs a time"},
        {"history: {of: item, by: Y, time: t}", "its by or its time is the label \"y\""},
        {"history: {of: item, by: u, time: t, given: z}", "no yes-or-no label is called \"z\""},
        {"history: {name: h, of: item, by: u, time: t}", "as in features: [item, h]"},
        {"history: [&h {of: item, by: u, time: t}, *h]", "an earlier history has that name"},
        {"earlier: a.csv", "add data.history"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        const char *text = NULL;
        MUST(arena_print(&test_memory, &text,
                         "data: {label: y, %s}\ntables: [{name: history, dim: 1}]", cases[i][0]));
        ASSERT_REFUSED(job_parse(&test_memory, "job", span_of(text), NULL, &(const sb_job *){NULL}),
                       cases[i][1]);
    }
}

#define KEYS_JOB(data, items, kinds) \
    "data: {train: t.csv, label: y, missing: '?'" data "}\n" \
    "tables: [{name: item, dim: 1" items "},\n" \
    "  {name: kind, dim: 1, missing: pad" kinds "}]\n" ATTENTION("[item, kind]")
#define BARS ", list_separator: '|'"

static void keys_keep_a_place_that_any_of_them_fills(void)
{
    const char *aligned = "1 [1 2 3] [1 0 2]; 0 [0 2 3] [1 2 0]; 1 [4] [2]; 0 [5] [0]; 1 [] []; ";
    write_text("t.csv", "y,item,kind\n1,1|2|3,a||b\n0,?|2|3,a|b|\n1,|4|?|,pad|b\n0,5,\n1,,\n");
    CU_ASSERT_STRING_EQUAL(rows_of(KEYS_JOB(BARS, "", "")), aligned);
    CU_ASSERT_STRING_EQUAL(rows_of(KEYS_JOB(BARS, ", max_bag_size: 2", ", max_bag_size: 2")),
                           "1 [1 2] [0 1]; 0 [1 2] [1 0]; 1 [3] [1]; 0 [4] [0]; 1 [] []; ");
    write_text("t.csv", "y;item;kind\n1;[1 , 2 , 3];['a', None, 'b']\n0;[null,2,3];a|b|\n"
                        "1;(4,);[b]\n0;[5];[None]\n1;[];[]\n");
    CU_ASSERT_STRING_EQUAL(rows_of(KEYS_JOB(", lists: [item, kind]", "", "")), aligned);
    write_text("t.csv", "{\"y\":1,\"item\":[1,2,3],\"kind\":[\"a\",null,\"b\"]}\n"
                        "{\"y\":0,\"item\":[null,2,3],\"kind\":[\"a\",\"b\",null]}\n"
                        "{\"y\":1,\"item\":[null,4],\"kind\":[null,\"b\"]}\n"
                        "{\"y\":0,\"item\":[5],\"kind\":[null]}\n{\"y\":1,\"item\":[]}\n");
    CU_ASSERT_STRING_EQUAL(rows_of(KEYS_JOB("", "", "")), aligned);
}

static void keys_in_two_files_keep_every_place(void)
{
    write_text("t.csv", "y,user,item\n1,u,1||3\n0,v,\n");
    write_text("users.csv", "user,kind\nu,|a|b\n");
    CU_ASSERT_STRING_EQUAL(rows_of(KEYS_JOB(BARS ", join: {file: users.csv, key: user}", "", "")),
                           "1 [1 0 2] [0 1 2]; 0 [] []; ");
}

static void an_empty_key_is_refused_where_row_0_means_a_value(void)
{
    corpus c;
    write_text("t.csv", "y,item,kind\n1,1|2,0|1\n0,1|2,0|\n");
    ASSERT_REFUSED(load_corpus(KEYS_JOB(BARS, "", ", rows: 2, ids: direct"), &c),
                   "t.csv:3: column \"kind\": has no value where another key");
    write_text("t.csv", "y,u,t,i,k\n1,u,1,1,5\n0,u,2,2,\n");
    ASSERT_REFUSED(load_corpus(KEYS_JOB(", history: [&h {name: item, of: i, by: u, time: t}, "
                                        "{<<: *h, name: kind, of: k}]",
                                        "", ", rows: 2, ids: quantile"),
                               &c),
                   "job.yaml:1: history \"kind\": a row's \"k\": has no value where");
}

static void keys_that_would_not_match_are_refused(void)
{
    corpus c;
    write_text("t.csv", "y,item,kind\n1,1|2,a|b\n0,1|2|3,a|b\n");
    ASSERT_REFUSED(load_corpus(KEYS_JOB(BARS, "", ""), &c),
                   "t.csv:3: column \"kind\": has fewer items than another key");
    ASSERT_REFUSED(load_corpus(KEYS_JOB(BARS, ", max_bag_size: 2", ""), &c),
                   "the same max_bag_size");
    ASSERT_REFUSED(
        load_corpus(KEYS_JOB(", history: {name: kind, of: k, by: u, time: t}", "", ""), &c),
        "would not match id for id");
}

const CU_TestInfo HISTORY_TESTS[] = {
    TEST(a_history_is_the_latest_earlier_rows_that_the_sample_may_see),
    TEST(neither_later_rows_nor_the_files_order_change_a_history),
    TEST(times_keep_their_nanoseconds_and_equal_ones_do_not_see_each_other),
    TEST(a_history_skips_empty_values_and_is_cut_like_any_bag),
    TEST(unlabelled_and_bad_rows_count_and_dropped_ones_do_not),
    TEST(a_row_counts_again_within_the_jobs_files_but_not_from_earlier_ones),
    TEST(a_vocabulary_counts_each_row_once),
    TEST(a_log_that_gives_no_sound_history_is_refused_or_warned_of),
    TEST(a_history_that_cannot_be_made_is_refused_with_its_line),
    TEST(keys_keep_a_place_that_any_of_them_fills),
    TEST(keys_in_two_files_keep_every_place),
    TEST(an_empty_key_is_refused_where_row_0_means_a_value),
    TEST(keys_that_would_not_match_are_refused),
    CU_TEST_INFO_NULL,
};
