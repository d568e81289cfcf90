/* The bytes and messages that the planner counts. With one rate at 1 and the rest at 0, a predicted
 * time is a count. Tables have dim 16, so a vector is 64 bytes. */
#include "support/planning.h"

enum {
    MILLION = 1000000,
    VECTOR_SIZE = 64,
    ID_SIZE = 4,
    END_SIZE = 4,
    HEADER_SIZE = 16,
    ROLL_CALL_SIZE = 32
};

static plan_request *request_of(sb_table table, int ranks, int nodes, int64_t rank_samples)
{
    sb_table *kept = NEW(sb_table, 1);
    *kept = table;
    return new_request(kept, 1, (setting){ranks, nodes, .batch_size = ranks * rank_samples});
}

/* The slowest rank's units of a rate. */
static double count_of(rate counted, plan p, bool is_relayed)
{
    plan_request request = *p.request;
    request.profile = (profile){{0}};
    request.profile.ns[counted] = 1;
    plan priced = {&request, p.placements, .is_relayed = is_relayed};
    MUST(plan_predict(&test_memory, &priced));
    return load_ns(plan_slowest_rank(&priced));
}

static void a_step_has_four_exchanges_whose_relays_need_fewer_messages(void)
{
    sb_table table = {.rows = MILLION, .sharding = SB_SHARDING_ROW_WISE};
    plan small_nodes = new_plan(request_of(table, 16, 8, 100));
    CU_ASSERT_EQUAL(count_of(RATE_FAR_LATENCY, small_nodes, false), 4);
    CU_ASSERT_EQUAL(count_of(RATE_FAR_MESSAGE, small_nodes, false), 4 * (14 - 1));
    plan large_nodes = new_plan(request_of(table, 32, 8, 100));
    CU_ASSERT_EQUAL(count_of(RATE_FAR_MESSAGE, large_nodes, false), (7 - 1) + 3 * (28 - 1));
    CU_ASSERT_EQUAL(count_of(RATE_FAR_MESSAGE, large_nodes, true), 4 * (7 - 1));
    CU_ASSERT_EQUAL(count_of(RATE_COLLECTIVE, large_nodes, true), 4 * 2);
}

/* The bytes between the owner of a whole table and one other rank, which has 100 samples. */
static double bytes_of_whole(sb_table table)
{
    table.rows = MILLION;
    table.sharding = SB_SHARDING_TABLE_WISE;
    return count_of(RATE_NEAR_BYTE, new_plan(request_of(table, 2, 1, 100)), false) - ROLL_CALL_SIZE;
}

static void bags_of_one_id_send_no_ends_and_frozen_tables_no_gradients(void)
{
    CU_ASSERT_DOUBLE_EQUAL(bytes_of_whole((sb_table){0}),
                           HEADER_SIZE + 100 * (ID_SIZE + 2 * VECTOR_SIZE), 0.01);
    CU_ASSERT_DOUBLE_EQUAL(bytes_of_whole((sb_table){.bag_size = 3}),
                           HEADER_SIZE + 100 * (3 * ID_SIZE + END_SIZE + 2 * VECTOR_SIZE), 0.01);
    CU_ASSERT_DOUBLE_EQUAL(bytes_of_whole((sb_table){.frozen = true}),
                           HEADER_SIZE + 100 * (ID_SIZE + VECTOR_SIZE), 0.01);
}

/* A rank is the home of a parcel for each of its 4 ids, and the owner of as many. */
static void parcels_follow_the_ids_and_not_the_ranks(void)
{
    sb_table table = {.rows = MILLION, .sharding = SB_SHARDING_ROW_WISE};
    plan p = new_plan(request_of(table, 1000, 1, 4));
    CU_ASSERT_DOUBLE_EQUAL(count_of(RATE_PARCEL, p, false), 2 * 4, 0.1);
}

static void a_lone_owner_has_its_nodes_link_to_itself(void)
{
    sb_table table = {.rows = MILLION, .sharding = SB_SHARDING_TABLE_WISE};
    plan p = new_plan(request_of(table, 8, 2, 100));
    CU_ASSERT_DOUBLE_EQUAL(
        count_of(RATE_FAR_BYTE, p, false),
        4 * (4 * ROLL_CALL_SIZE + HEADER_SIZE + 100 * (ID_SIZE + 2 * VECTOR_SIZE)), 0.01);
}

/* A bag of 200 ids has some in each of the 8 shards, of which a node has 4. */
static void a_relay_adds_its_nodes_partial_sums_before_they_cross_the_link(void)
{
    sb_table table = {.rows = MILLION, .bag_size = 200, .sharding = SB_SHARDING_ROW_WISE};
    plan p = new_plan(request_of(table, 8, 2, 100));
    CU_ASSERT_DOUBLE_EQUAL(count_of(RATE_FAR_BYTE, p, false) - count_of(RATE_FAR_BYTE, p, true),
                           4 * 100 * (4 - 1) * 2 * VECTOR_SIZE, 0.01);
}

static void two_levels_are_taken_where_there_are_relays_that_pay_and_fit(void)
{
    sb_table table = {.rows = MILLION, .sharding = SB_SHARDING_ROW_WISE};
    CU_ASSERT_FALSE(new_plan(request_of(table, 256, 128, 64)).is_relayed);
    CU_ASSERT_FALSE(new_plan(request_of(table, 256, 32, 65536)).is_relayed);
    plan_request *request = request_of(table, 256, 32, 64);
    plan relayed = new_plan(request);
    CU_ASSERT(relayed.is_relayed);
    request->given = relayed.placements;
    CU_ASSERT(new_plan(request).is_relayed);
    request->cluster.memory[0] = (int64_t)load_bytes(relayed.ranks) - 1;
    CU_ASSERT_FALSE(new_plan(request).is_relayed);
}

static void forced_levels_hold_whatever_they_cost(void)
{
    sb_table table = {.rows = MILLION, .sharding = SB_SHARDING_ROW_WISE};
    plan_request *many = request_of(table, 256, 32, 64);
    plan_request *few = request_of(table, 4, 2, 64);
    many->cluster.forced_levels = 1;
    few->cluster.forced_levels = 2;
    CU_ASSERT(!new_plan(many).is_relayed && new_plan(few).is_relayed);
}

static plan plan_of_model(dense_update update, sb_dtype wire)
{
    plan_request *request =
        request_of((sb_table){.rows = 1, .sharding = SB_SHARDING_TABLE_WISE}, 8, 2, 1);
    request->dense = (dense_load){MILLION, .bytes = 16 * MILLION, .state_bytes = 8 * MILLION,
                                  .update = update, .wire_dtype = wire};
    return new_plan(request);
}

/* Of the 4 MB of gradients, a node sends the other one half. */
static void a_shared_update_divides_the_optimizers_work_and_state_and_may_halve_the_sum(void)
{
    plan whole = plan_of_model(DENSE_UPDATE_WHOLE, SB_FP32);
    plan shared = plan_of_model(DENSE_UPDATE_SHARED, SB_FP32);
    plan halved = plan_of_model(DENSE_UPDATE_SHARED, SB_BF16);
    CU_ASSERT_EQUAL(whole.ranks->bytes[USE_MODEL] - shared.ranks->bytes[USE_MODEL], 7 * MILLION);
    CU_ASSERT(count_of(RATE_WEIGHT, shared, false) < 0.8 * count_of(RATE_WEIGHT, whole, false));
    CU_ASSERT_DOUBLE_EQUAL(count_of(RATE_FAR_BYTE, shared, false) -
                               count_of(RATE_FAR_BYTE, halved, false),
                           MILLION, 0.01);
}

const CU_TestInfo TRAFFIC_COST_TESTS[] = {
    TEST(a_step_has_four_exchanges_whose_relays_need_fewer_messages),
    TEST(bags_of_one_id_send_no_ends_and_frozen_tables_no_gradients),
    TEST(parcels_follow_the_ids_and_not_the_ranks),
    TEST(a_lone_owner_has_its_nodes_link_to_itself),
    TEST(a_relay_adds_its_nodes_partial_sums_before_they_cross_the_link),
    TEST(two_levels_are_taken_where_there_are_relays_that_pay_and_fit),
    TEST(forced_levels_hold_whatever_they_cost),
    TEST(a_shared_update_divides_the_optimizers_work_and_state_and_may_halve_the_sum),
    CU_TEST_INFO_NULL,
};
