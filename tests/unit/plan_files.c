/* Plan files and profiles. */
#include "plan/cost/fit.h"
#include "plan/report/report.h"
#include "support/planning.h"

static void a_written_plan_reads_back_as_the_same_plan(void)
{
    sb_table tables[] = {
        {.name = "a \"b\"\\", .rows = 100000, .sorted_ids = true, .sharding = SB_SHARDING_ROW_WISE},
        {.rows = 10, .sharding = SB_SHARDING_DATA_PARALLEL},
        {.rows = 10, .dim = 50, .sharding = SB_SHARDING_COLUMN_WISE},
        {.rows = 10000000000, .sharding = SB_SHARDING_TABLE_WISE}};
    span text;
    plan written = new_plan(new_request(tables, 4, (setting){.ranks = 3}));
    MUST(plan_to_json(&test_memory, &written, &text));
    plan read =
        new_plan(new_request(tables, 4, (setting){3, .plan = write_text("plan.json", text.data)}));
    for (int t = 0; t < 4; t++) {
        const table_plan *a = &written.placements[t];
        const table_plan *b = &read.placements[t];
        CU_ASSERT_FATAL(a->sharding == b->sharding && a->strip_count == b->strip_count &&
                        a->block_count == b->block_count);
        for (int64_t i = 0; i < a->strip_count * a->block_count; i++) {
            CU_ASSERT(a->shards[i].rank == b->shards[i].rank &&
                      a->shards[i].rows.end == b->shards[i].rows.end &&
                      a->shards[i].columns.end == b->shards[i].columns.end);
        }
    }
}

/* Reads a plan for one table on two ranks. Single quotes stand for double ones. */
static sb_status read_plan_for(sb_table table, const char *text)
{
    char *quoted = NEW(char, (int64_t)strlen(text) + 1);
    for (size_t i = 0; text[i]; i++) {
        quoted[i] = (char)(text[i] == '\'' ? '"' : text[i]);
    }
    return try_request(&table, 1, (setting){2, .plan = write_text("plan.json", quoted)},
                       NEW(plan_request, 1));
}

static sb_status read_plan(const char *text)
{
    return read_plan_for((sb_table){.rows = 10, .dim = 16}, text);
}

#define PLAN(sharding, shards) \
    "{'tables': [{'name': 't0', 'sharding': '" sharding "', 'shards': [" shards "]}]}"
#define ROWS(rank, rows) "{'rank': " #rank ", 'rows': [" rows "]}"
#define PART(rows, columns) "{'rank': 0, 'rows': [" rows "], 'columns': [" columns "]}"

static void an_edited_plan_must_cover_each_table_once(void)
{
    MUST(read_plan(PLAN("Row_Wise", ROWS(0, "7, 10") "," ROWS(1, "2, 7") "," ROWS(0, "0, 2"))));
    const char *const cases[][2] = {
        {PLAN("row_wise", ROWS(0, "0, 4") "," ROWS(1, "5, 10")),
         "a gap, before the one with rows [5, 10]"},
        {PLAN("row_wise", ROWS(0, "0, 6") "," ROWS(1, "5, 10")), "overlap"},
        {PLAN("row_wise", ROWS(0, "0, 10") "," ROWS(1, "0, 10")), "overlap"},
        {PLAN("row_wise", ROWS(0, "0, 9")), "a gap at the end"},
        {PLAN("column_wise", PART("0, 10", "0, 8")), "a gap at the end"},
        {PLAN("column_wise",
              PART("0, 10", "0, 8") "," PART("0, 5", "8, 16") "," PART("5, 10", "8, 16")),
         "cut all columns at the same rows"},
        {PLAN("row_wise", ROWS(0, "0, 11")), "table \"t0\": shard 0: has rows [0, 11]"},
        {PLAN("row_wise", ROWS(2, "0, 10")), "only ranks 0 to 1"},
        {PLAN("row_wise", "{'rank': 0, 'rows': [0, 10], 'colums': [0, 8]}"), "must look like"},
        {PLAN("table_wise", ROWS(0, "0, 5") "," ROWS(1, "5, 10")), "is called table_wise, but"},
        {PLAN("data_parallel", ROWS(0, "0, 10")), "once on each of the 2 ranks"},
        {PLAN("auto", ROWS(0, "0, 10")), "other than auto"},
        {"{'tables': [{'name': 'u'}]}", "table \"u\": is not in the job"},
        {"{'tables': [{}]}", "table 0: needs a \"name\""},
        {"{'tables': [{'name': 't0', 'sharding': 'row_wise', 'shards': [" ROWS(
             0, "0, 10") "]}, {'name': 't0'}]}",
         "appears twice"},
        {"{}", "has no list of \"tables\""},
        {"{'tables': []}", "\"t0\": is in the job but not in the plan"},
        {"{'tables': [], 'ranks': [{}]}", "is for 1 ranks, and this run has 2"},
        {"{'format_version': 2}", "upgrade"},
        {"{'tables': [\n}", "in line 2"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_REFUSED(read_plan(cases[i][0]), cases[i][1]);
    }
}

static void a_keyed_table_is_cut_between_groups_and_never_replicated(void)
{
    sb_table keyed = {.rows = 4096, .keyed = true};
    MUST(read_plan_for(keyed, PLAN("row_wise", ROWS(0, "0, 1024") "," ROWS(1, "1024, 4096"))));
    ASSERT_REFUSED(
        read_plan_for(keyed, PLAN("row_wise", ROWS(0, "0, 1000") "," ROWS(1, "1000, 4096"))),
        "ends inside a group");
    ASSERT_REFUSED(
        read_plan_for(keyed, PLAN("data_parallel", ROWS(0, "0, 4096") "," ROWS(1, "0, 4096"))),
        "cannot be data_parallel");
}

static void a_plan_file_that_overfills_a_rank_is_blamed(void)
{
    const char *path =
        write_text("plan.json", "{\"tables\": [{\"name\": \"t0\", \"sharding\": \"table_wise\", "
                                "\"shards\": [{\"rank\": 0, \"rows\": [0, 1000000]}]}]}");
    setting s = {.ranks = 2, .memory = 40 << 20, .plan = path};
    plan p;
    ASSERT_REFUSED(plan_create(&test_memory, new_request(&(sb_table){.rows = 1000000}, 1, s), &p),
                   "Move shards in the plan file");
}

static const char *explanation_of(sb_table table, setting s)
{
    span text;
    plan_request *request = new_request(&table, 1, s);
    request->cluster.thread_count = 2;
    plan p = new_plan(request);
    MUST(plan_explain(&test_memory, &p, &text));
    return text.data;
}

static void an_explanation_stays_short_on_many_ranks(void)
{
    sb_table table = {.rows = 1000, .sharding = SB_SHARDING_DATA_PARALLEL};
    const char *text = explanation_of(table, (setting){.ranks = 64});
    CU_ASSERT(strstr(text, "64 ranks of 2 threads") && strstr(text, "every rank") &&
              strstr(text, " 0-63  ["));
    table = (sb_table){.rows = 1000,
                       .sharding = SB_SHARDING_ROW_WISE,
                       .ranks = (int64_t[]){0, 1, 2, 4, 6, 8, 10, 12, 14},
                       .rank_count = 9};
    text = explanation_of(table, (setting){.ranks = 64});
    CU_ASSERT_PTR_NOT_NULL(strstr(text, "9 ranks: 0-2, 4, 6, 8, 10, 12, ...\n"));
}

static void a_profile_sets_the_rates_that_it_names_and_no_unknown_ones(void)
{
    profile defaults;
    profile read;
    MUST(profile_load(NULL, &defaults));
    MUST(profile_load(write_text("p.json", "{\"nanoseconds\": {\"far_byte\": 8}}"), &read));
    CU_ASSERT(read.ns[RATE_FAR_BYTE] == 8 && read.ns[RATE_FLOP] == defaults.ns[RATE_FLOP]);
    ASSERT_REFUSED(profile_load(write_text("p.json", "{\"nanoseconds\": {\"flops\": 1}}"), &read),
                   "nearest known key is \"flop\"");
    ASSERT_REFUSED(profile_load(write_text("p.json", "{\"nanoseconds\": {\"flop\": -1}}"), &read),
                   "is not a number from 0");
    ASSERT_REFUSED(profile_load(write_text("p.json", "{\"format_version\": 3}"), &read),
                   "format_version");
}

static void a_fit_finds_the_rates_behind_timings_and_leaves_the_rest(void)
{
    enum { TIMINGS = 40, SEEN_RATES = 6 };
    observation *timings = NEW(observation, TIMINGS);
    profile truth;
    MUST(profile_load(NULL, &truth));
    profile fitted = truth;
    dice d = {.seed = 1};
    for (int i = 0; i < SEEN_RATES; i++) {
        truth.ns[i] *= 1 + (double)i / 2;
        for (int t = 0; t < TIMINGS; t++) {
            timings[t].units[i] = (double)(1 + roll(&d, 100)) / truth.ns[i];
            timings[t].ns += timings[t].units[i] * truth.ns[i];
        }
    }
    CU_ASSERT(profile_fit(timings, TIMINGS, &fitted) < 0.01);
    for (int i = 0; i < RATE_COUNT; i++) {
        CU_ASSERT_DOUBLE_EQUAL(fitted.ns[i] / truth.ns[i], 1, i < SEEN_RATES ? 0.05 : 1e-12);
    }
}

const CU_TestInfo PLAN_FILE_TESTS[] = {
    TEST(a_written_plan_reads_back_as_the_same_plan),
    TEST(an_edited_plan_must_cover_each_table_once),
    TEST(a_keyed_table_is_cut_between_groups_and_never_replicated),
    TEST(a_plan_file_that_overfills_a_rank_is_blamed),
    TEST(an_explanation_stays_short_on_many_ranks),
    TEST(a_profile_sets_the_rates_that_it_names_and_no_unknown_ones),
    TEST(a_fit_finds_the_rates_behind_timings_and_leaves_the_rest),
    CU_TEST_INFO_NULL,
};
