/* What the planner chooses. Tables have dim 16 and SGD unless they say, so a row is 64 bytes. */
#include "support/planning.h"

enum { ROW_BYTES = 64, MILLION = 1000000 };
#define MIB (INT64_C(1) << 20)

static plan plan_of(sb_table *tables, int64_t count, setting s)
{
    return new_plan(new_request(tables, count, s));
}

static int64_t shard_count(const table_plan *placement)
{
    return grid_end(placement) - placement->shards;
}

static int rank_of(const plan *p, int64_t table)
{
    return shard_count(&p->placements[table]) == 1 ? p->placements[table].shards->rank : -2;
}

static void a_busy_table_is_balanced_against_several_quiet_ones(void)
{
    sb_table tables[] = {{.rows = MILLION, .bag_size = 10},
                         {.rows = MILLION, .bag_size = 30},
                         {.rows = MILLION, .bag_size = 10},
                         {.rows = MILLION, .bag_size = 10}};
    plan p = plan_of(tables, 4, (setting){.ranks = 2});
    int busy = rank_of(&p, 1);
    CU_ASSERT(busy >= 0 && rank_of(&p, 0) == !busy && rank_of(&p, 2) == !busy &&
              rank_of(&p, 3) == !busy);
}

static void a_table_too_busy_or_too_large_for_one_rank_is_cut_and_says_so(void)
{
    plan busy = plan_of((sb_table[]){{.rows = MILLION, .bag_size = 200}}, 1, (setting){.ranks = 4});
    CU_ASSERT(busy.placements->sharding == SB_SHARDING_ROW_WISE &&
              shard_count(busy.placements) == 4);
    CU_ASSERT_PTR_NOT_NULL(strstr(busy.placements->why, "too busy"));
    plan large = plan_of((sb_table[]){{.rows = MILLION}}, 1, (setting){2, .memory = 40 * MIB});
    CU_ASSERT_EQUAL(large.placements->sharding, SB_SHARDING_ROW_WISE);
    CU_ASSERT_PTR_NOT_NULL(strstr(large.placements->why, "too large"));
}

static void a_small_hot_table_is_replicated_and_a_wide_one_is_cut_by_columns(void)
{
    plan small =
        plan_of((sb_table[]){{.rows = 20, .bag_size = 5}}, 1, (setting){8, 4, .batch_size = 65536});
    CU_ASSERT_EQUAL(small.placements->sharding, SB_SHARDING_DATA_PARALLEL);
    plan wide = plan_of((sb_table[]){{.rows = MILLION, .dim = 1024, .bag_size = 4}}, 1,
                        (setting){8, .nodes = 4});
    CU_ASSERT(wide.placements->sharding == SB_SHARDING_COLUMN_WISE &&
              wide.placements->strip_count == 8);
}

static void strips_that_would_add_a_collective_are_not_chosen(void)
{
    plan wide = plan_of((sb_table[]){{.rows = MILLION, .dim = 1024, .bag_size = 4}}, 1,
                        (setting){8, .nodes = 4, .optimizer = SB_OPTIMIZER_ROWWISE_ADAGRAD});
    CU_ASSERT_EQUAL(wide.placements->strip_count, 1);
}

static void a_slow_network_moves_the_plan_towards_replicas(void)
{
    plan_request *request = new_request((sb_table[]){{.rows = 4000}, {.rows = 4000}}, 2,
                                        (setting){2, 2, .batch_size = 32768});
    request->profile.ns[RATE_FAR_BYTE] = 0;
    CU_ASSERT_EQUAL(new_plan(request).placements->sharding, SB_SHARDING_TABLE_WISE);
    request->profile.ns[RATE_FAR_BYTE] = 8;
    CU_ASSERT_EQUAL(new_plan(request).placements->sharding, SB_SHARDING_DATA_PARALLEL);
}

static void pins_hold_a_table_to_its_ranks_or_to_one_node(void)
{
    sb_table tables[] = {
        {.rows = MILLION, .ranks = (int64_t[]){5}, .rank_count = 1, .bag_size = 100},
        {.rows = MILLION,
         .ranks = (int64_t[]){6, 1},
         .rank_count = 2,
         .sharding = SB_SHARDING_ROW_WISE},
        {.rows = MILLION, .one_node = true, .sharding = SB_SHARDING_ROW_WISE}};
    plan p = plan_of(tables, 3, (setting){8, .nodes = 2});
    const shard *on_node = p.placements[2].shards;
    CU_ASSERT_EQUAL(rank_of(&p, 0), 5);
    CU_ASSERT(p.placements[1].shards[0].rank == 1 && p.placements[1].shards[1].rank == 6);
    CU_ASSERT(shard_count(&p.placements[2]) == 4 && on_node[0].rank == 0 && on_node[3].rank == 3);
    ASSERT_REFUSED(try_request(tables, 3, (setting){.ranks = 6}, NEW(plan_request, 1)),
                   "\"t1\": is pinned to rank 6");
}

/* Under Zipf's law the rows below r have ln(r + 1) / ln(rows + 1) of the ids. With equal ranges the
 * first of four ranks would have 90%. */
static void assert_shares_sorted_ids(sb_sharding sharding, int64_t pinned_rows, int64_t memory)
{
    sb_table tables[] = {
        {.rows = MILLION, .sorted_ids = true, .sharding = sharding, .bag_size = 100},
        {.rows = pinned_rows, .sharding = SB_SHARDING_TABLE_WISE}};
    plan p = plan_of(tables, 2, (setting){4, .memory = memory});
    double shares[4] = {0};
    for (const shard *s = p.placements->shards; s < grid_end(p.placements); s++) {
        shares[s->rank] +=
            log((double)(s->rows.end + 1) / (double)(s->rows.begin + 1)) / log(MILLION + 1);
    }
    for (int rank = 0; rank < 4; rank++) {
        CU_ASSERT(shares[rank] < 0.6);
    }
}

static void sorted_ids_are_shared_however_tight_and_uneven_the_memory(void)
{
    assert_shares_sorted_ids(SB_SHARDING_ROW_WISE, 1, AMPLE_BYTES);
    assert_shares_sorted_ids(SB_SHARDING_ROW_WISE, 1, 19 * MIB);
    assert_shares_sorted_ids(SB_SHARDING_ROW_WISE, 200000, 22 * MIB);
    assert_shares_sorted_ids(SB_SHARDING_AUTO, 200000, 22 * MIB);
}

static void rows_fill_the_room_that_pinned_tables_leave(void)
{
    sb_table tables[] = {{.rows = MILLION, .sharding = SB_SHARDING_ROW_WISE},
                         {.rows = 900000, .sharding = SB_SHARDING_TABLE_WISE}};
    plan p = plan_of(tables, 2, (setting){2, .memory = (int64_t)MILLION * ROW_BYTES});
    CU_ASSERT_EQUAL(rank_of(&p, 1), 0);
    CU_ASSERT(p.placements[0].shards[0].rows.end < 100000);
}

static void a_job_that_does_not_fit_learns_the_fewest_ranks_that_do(void)
{
    sb_table tables[] = {{.rows = 10}, {.rows = 16 << 20}, {.rows = 8 << 20}};
    plan p;
    setting few = {2, .memory = 256 * MIB};
    sb_status status = plan_create(&test_memory, new_request(tables, 3, few), &p);
    CU_ASSERT_PTR_NOT_NULL(
        strstr(sb_status_message(status), "1.0 GiB of memory is missing on 2 ranks"));
    CU_ASSERT_PTR_NOT_NULL(
        strstr(sb_status_message(status), "are \"t1\" (1.0 GiB), \"t2\" (512.0 MiB)"));
    ASSERT_REFUSED(status, "with as much memory each, is 7");
    few.ranks = 6;
    ASSERT_REFUSED(plan_create(&test_memory, new_request(tables, 3, few), &p), "is 7");
    few.ranks = 7;
    MUST(plan_create(&test_memory, new_request(tables, 3, few), &p));
    tables[2].sharding = SB_SHARDING_TABLE_WISE;
    ASSERT_REFUSED(plan_create(&test_memory, new_request(tables, 3, few), &p),
                   "No number of ranks");
}

static void a_replica_that_does_not_fit_is_told_of_its_copies(void)
{
    sb_table table = {.rows = MILLION, .sharding = SB_SHARDING_DATA_PARALLEL};
    plan p;
    ASSERT_REFUSED(
        plan_create(&test_memory, new_request(&table, 1, (setting){2, .memory = 100 * MIB}), &p),
        "three more copies");
}

static void options_out_of_range_are_refused(void)
{
    plan_request request;
    surroundings around = {0};
    ASSERT_REFUSED(
        request_init(&test_memory, &(sb_collection_options){.batch_size = -1}, &around, &request),
        "batch_size must not be negative");
    ASSERT_REFUSED(request_init(&test_memory,
                                &(sb_collection_options){.wire_dtype = (sb_dtype)(SB_BF16 + 1)},
                                &around, &request),
                   "wire_dtype");
}

static void memory_counts_state_buffers_model_and_data(void)
{
    plan_request *request =
        new_request((sb_table[]){{.rows = 1000}}, 1, (setting){1, .optimizer = SB_OPTIMIZER_ADAM});
    request->dense = (dense_load){
        .weights = 10, .bytes = 160, .input_floats = 5, .block_samples = 8, .sample_floats = 3};
    request->data_bytes = 777;
    const double *bytes = new_plan(request).ranks->bytes;
    CU_ASSERT(bytes[USE_TABLES] == 3 * 1000 * ROW_BYTES && bytes[USE_DATA] == 777);
    CU_ASSERT(bytes[USE_MODEL] == 160 + (1024 * 5 + 10 + 8 * 3) * 4 &&
              bytes[USE_BUFFERS] > 1024 * ROW_BYTES);
    plan p;
    request->data_bytes = (double)AMPLE_BYTES;
    ASSERT_REFUSED(plan_create(&test_memory, request, &p), "1.0 PiB of data");
}

static void no_shard_or_sum_is_longer_than_32_bits_can_count(void)
{
    sb_table table = {.rows = 10000000000};
    plan p = plan_of(&table, 1, (setting){.ranks = 1});
    CU_ASSERT(shard_count(p.placements) == 3 && p.placements->shards[1].rows.begin == INT64_C(1)
                                                                                          << 32);
    table.sharding = SB_SHARDING_DATA_PARALLEL;
    ASSERT_REFUSED(plan_create(&test_memory, new_request(&table, 1, (setting){.ranks = 2}), &p),
                   "that MPI can sum");
}

/* Adds each shard's bytes to its rank's. */
static bool covers_once(const table_plan *placement, const sb_table *table, int ranks,
                        int64_t *bytes)
{
    shard last = {.rows.end = table->rows};
    bool covers = true;
    for (const shard *s = placement->shards; s < grid_end(placement); last = *s++) {
        bool starts_strip = last.rows.end == table->rows;
        covers &= s->rows.begin == (starts_strip ? 0 : last.rows.end) && range_size(s->rows) > 0 &&
                  s->columns.begin == (starts_strip ? last.columns.end : last.columns.begin);
        for (int rank = 0; rank < ranks; rank++) {
            bytes[rank] +=
                shard_owner(s, rank) == rank ? range_size(s->rows) * range_size(s->columns) * 4 : 0;
        }
    }
    return covers && last.rows.end == table->rows && last.columns.end == table->dim;
}

static void tables_that_fit_in_total_are_covered_within_each_ranks_memory(void)
{
    enum { TABLES = 6, MAX_RANKS_HERE = 12, BUFFER_BYTES = 8192 };
    for (uint64_t seed = 0; seed < 100; seed++) {
        dice d = {.seed = seed};
        int ranks = 1 + (int)roll(&d, MAX_RANKS_HERE);
        sb_table tables[TABLES];
        int64_t total = 0;
        for (int t = 0; t < TABLES; t++) {
            tables[t] =
                (sb_table){.rows = 1 + roll(&d, 5 + roll(&d, 2) * MILLION),
                           .dim = 16 << roll(&d, 3),
                           .sharding = roll(&d, 3) ? SB_SHARDING_AUTO : SB_SHARDING_ROW_WISE};
            tables[t].sorted_ids = roll(&d, 3) == 0;
            total += tables[t].rows * tables[t].dim * 4;
        }
        int64_t memory = total / ranks * (1 + roll(&d, 2)) + BUFFER_BYTES;
        int64_t bytes[MAX_RANKS_HERE] = {0};
        plan p = plan_of(tables, TABLES, (setting){ranks, .memory = memory, .batch_size = 1});
        for (int t = 0; t < TABLES; t++) {
            CU_ASSERT(covers_once(&p.placements[t], &tables[t], ranks, bytes));
        }
        for (int rank = 0; rank < ranks; rank++) {
            CU_ASSERT(bytes[rank] <= memory &&
                      p.ranks[rank].bytes[USE_TABLES] == (double)bytes[rank]);
        }
    }
}

const CU_TestInfo PLAN_TESTS[] = {
    TEST(a_busy_table_is_balanced_against_several_quiet_ones),
    TEST(a_table_too_busy_or_too_large_for_one_rank_is_cut_and_says_so),
    TEST(a_small_hot_table_is_replicated_and_a_wide_one_is_cut_by_columns),
    TEST(strips_that_would_add_a_collective_are_not_chosen),
    TEST(a_slow_network_moves_the_plan_towards_replicas),
    TEST(pins_hold_a_table_to_its_ranks_or_to_one_node),
    TEST(sorted_ids_are_shared_however_tight_and_uneven_the_memory),
    TEST(rows_fill_the_room_that_pinned_tables_leave),
    TEST(a_job_that_does_not_fit_learns_the_fewest_ranks_that_do),
    TEST(a_replica_that_does_not_fit_is_told_of_its_copies),
    TEST(options_out_of_range_are_refused),
    TEST(memory_counts_state_buffers_model_and_data),
    TEST(no_shard_or_sum_is_longer_than_32_bits_can_count),
    TEST(tables_that_fit_in_total_are_covered_within_each_ranks_memory),
    CU_TEST_INFO_NULL,
};
