/* The planner. All tables here have dim 16 and SGD, so a row is 64 bytes. */
#include "plan/plan.h"

#include "support/harness.h"

enum { ROW_BYTES = 64 };
#define AMPLE_ROWS (INT64_C(1) << 40)

static sb_status plan_tables(sb_table *tables, int64_t count, int ranks, int64_t room_in_rows,
                             plan *p)
{
    for (int64_t i = 0; i < count; i++) {
        tables[i].struct_size = sizeof(sb_table);
        tables[i].dim = 16;
        MUST(arena_print(&test_memory, &tables[i].name, "t%" PRId64, i));
    }
    table_set *set = NEW(table_set, 1);
    MUST(table_set_init(&test_memory, tables, count, NULL, set));
    return plan_create(&test_memory,
                       &(plan_request){set, SB_OPTIMIZER_SGD, ranks, room_in_rows * ROW_BYTES}, p);
}

static int rank_of(const plan *p, int64_t table)
{
    return p->placements[table].shard_count == 1 ? p->placements[table].shards[0].rank : -1;
}

static void a_busy_table_is_balanced_against_several_quiet_ones(void)
{
    sb_table tables[] = {{.rows = 1000, .bag_size = 30},
                         {.rows = 1000, .bag_size = 90},
                         {.rows = 1000, .bag_size = 30},
                         {.rows = 1000, .bag_size = 30}};
    plan p;
    MUST(plan_tables(tables, 4, 2, AMPLE_ROWS, &p));
    CU_ASSERT(rank_of(&p, 1) == 0 && rank_of(&p, 0) == 1 && rank_of(&p, 2) == 1 &&
              rank_of(&p, 3) == 1);
}

static void a_table_too_hot_for_one_rank_is_cut_and_the_others_are_not(void)
{
    sb_table tables[] = {{.rows = 1000}, {.rows = 1000, .bag_size = 200}, {.rows = 1000}};
    plan p;
    MUST(plan_tables(tables, 3, 4, AMPLE_ROWS, &p));
    CU_ASSERT(p.placements[1].sharding == SB_SHARDING_ROW_WISE && p.placements[1].shard_count == 4);
    CU_ASSERT(rank_of(&p, 0) >= 0 && rank_of(&p, 2) >= 0 && rank_of(&p, 0) != rank_of(&p, 2));
}

static void a_table_too_large_for_one_rank_is_cut(void)
{
    sb_table tables[] = {
        {.rows = 10, .bag_size = 99}, {.rows = 10, .bag_size = 99}, {.rows = 1500}};
    plan p;
    MUST(plan_tables(tables, 3, 2, 1000, &p));
    CU_ASSERT(rank_of(&p, 0) >= 0 && rank_of(&p, 1) >= 0);
    CU_ASSERT_EQUAL(p.placements[2].sharding, SB_SHARDING_ROW_WISE);
}

static void a_pinned_table_gets_its_room_before_those_that_can_be_cut(void)
{
    sb_table tables[] = {{.rows = 1000, .sharding = SB_SHARDING_ROW_WISE},
                         {.rows = 900, .sharding = SB_SHARDING_TABLE_WISE}};
    plan p;
    MUST(plan_tables(tables, 2, 2, 1000, &p));
    CU_ASSERT_EQUAL(rank_of(&p, 1), 0);
    CU_ASSERT_EQUAL(p.placements[0].shards[0].rows.end, 100);
}

static void tables_that_do_not_fit_are_refused_by_name(void)
{
    plan p;
    ASSERT_REFUSED(plan_tables((sb_table[]){{.rows = 10}, {.rows = 2048}}, 2, 2, 1024, &p),
                   "cannot be allocated");
    ASSERT_REFUSED(plan_tables((sb_table[]){{.rows = 2048, .sharding = SB_SHARDING_TABLE_WISE}}, 1,
                               4, 1024, &p),
                   "table \"t0\" cannot be allocated: it needs 128.0 KiB");
}

static void no_shard_has_more_rows_than_32_bits_can_name(void)
{
    plan p;
    MUST(plan_tables((sb_table[]){{.rows = 10000000000}}, 1, 1, AMPLE_ROWS, &p));
    CU_ASSERT_EQUAL(p.placements[0].shard_count, 3);
    CU_ASSERT_EQUAL(p.placements[0].shards[1].rows.begin, INT64_C(1) << 32);
}

static bool covers_rows_once(const table_plan *placement, int64_t rows, int64_t *rank_rows)
{
    int64_t next = 0;
    for (const shard *s = placement->shards; s < placement->shards + placement->shard_count; s++) {
        if (s->rows.begin != next || s->rows.end <= next) {
            return false;
        }
        next = s->rows.end;
        rank_rows[s->rank] += range_size(s->rows);
    }
    return next == rows;
}

static void tables_that_fit_in_total_are_covered_within_each_ranks_memory(void)
{
    enum { TABLES = 9, MAX_RANKS = 12 };
    for (uint64_t seed = 0; seed < 200; seed++) {
        dice d = {.seed = seed};
        int ranks = 1 + (int)roll(&d, MAX_RANKS);
        sb_table tables[TABLES];
        int64_t total = 0;
        for (int t = 0; t < TABLES; t++) {
            tables[t] = (sb_table){.rows = 1 + roll(&d, 1 + roll(&d, 2) * 5000 + 4)};
            tables[t].bag_size = (double)roll(&d, 40);
            tables[t].sharding = roll(&d, 3) ? SB_SHARDING_AUTO : SB_SHARDING_ROW_WISE;
            total += tables[t].rows;
        }
        int64_t room = divide_up(total, ranks) * (1 + roll(&d, 2));
        int64_t rank_rows[MAX_RANKS] = {0};
        plan p;
        MUST(plan_tables(tables, TABLES, ranks, room, &p));
        for (int t = 0; t < TABLES; t++) {
            CU_ASSERT(covers_rows_once(&p.placements[t], tables[t].rows, rank_rows));
        }
        for (int rank = 0; rank < ranks; rank++) {
            CU_ASSERT(rank_rows[rank] <= room &&
                      p.ranks[rank].bytes == rank_rows[rank] * ROW_BYTES);
        }
    }
}

const CU_TestInfo PLAN_TESTS[] = {
    TEST(a_busy_table_is_balanced_against_several_quiet_ones),
    TEST(a_table_too_hot_for_one_rank_is_cut_and_the_others_are_not),
    TEST(a_table_too_large_for_one_rank_is_cut),
    TEST(a_pinned_table_gets_its_room_before_those_that_can_be_cut),
    TEST(tables_that_do_not_fit_are_refused_by_name),
    TEST(no_shard_has_more_rows_than_32_bits_can_name),
    TEST(tables_that_fit_in_total_are_covered_within_each_ranks_memory),
    CU_TEST_INFO_NULL,
};
