/* What the planner measures on a sample. */
#include "base/random.h"
#include "support/batches.h"
#include "support/planning.h"

enum { SAMPLES = 8192, ROWS = 1000000 };
static const char *const KEYS[] = {"a", "b"};

static void each_feature_has_its_bag_size_and_shares_of_distinct_bags_and_rows(void)
{
    example *e = new_example();
    e->values[4] = e->values[5] = e->values[3];
    sb_table table = {.rows = 8, .features = KEYS, .feature_count = 2, .bag_size = 99};
    plan_request *request = new_request(&table, 1, (setting){1, .batch_size = 4});
    MUST(request_measure(request, batch_of(e->arrays)));
    const feature_statistics *a = &request->statistics.features[0];
    const feature_statistics *b = &request->statistics.features[1];
    CU_ASSERT(a->bag_size == 1.5 && a->distinct_bags == 0.5 && a->distinct_rows == 0.5);
    CU_ASSERT(a->sent_ids == 0.75 && a->expanded == 1 && a->searched == 0);
    CU_ASSERT(b->bag_size == 1 && b->distinct_bags == 0.5 && b->distinct_rows == 0.5);
    CU_ASSERT_EQUAL(request->statistics.tables->rows_met, 5);
    e->values[0] = 8;
    ASSERT_REFUSED(request_measure(request, batch_of(e->arrays)), "the sample: key \"a\": id 8");
}

static void a_padding_id_is_neither_sent_nor_a_row_that_is_met(void)
{
    sb_table table = {.name = "a", .rows = 8, .has_padding_id = true, .padding_id = 7};
    plan_request *request = new_request(&table, 1, (setting){1, .batch_size = 4});
    request->dedup = SB_DEDUP_OFF;
    MUST(request_measure(request, batch_of(one_id_bags(KEYS, 1, (int64_t[]){7, 2, 7, 7}, 4))));
    const feature_statistics *a = request->statistics.features;
    CU_ASSERT(a->bag_size == 0.25 && a->sent_ids == 0.25 && a->sent_bags == 0.25);
    CU_ASSERT_EQUAL(request->statistics.tables->rows_met, 1);
}

/* Feature "a" has 6 ids in 4 samples, of which 3 are in its distinct bags. */
static void attention_is_charged_for_the_ids_of_distinct_bags_and_for_those_of_samples(void)
{
    sb_table table = {.rows = 8, .dim = 16, .features = KEYS, .feature_count = 2};
    plan_request *request = new_request(&table, 1, (setting){1, .batch_size = 4});
    request->tables.features[0].is_attended = true;
    MUST(request_measure(request, batch_of(new_example()->arrays)));
    const feature_statistics *f = request->statistics.features;
    CU_ASSERT(f[0].sent_bags == 0.75 && f[0].vectors == 0.75 && f[1].vectors == 1);

    request->profile.ns[RATE_FLOP] = 1;
    request->profile.ns[RATE_ACTIVATION] = 2;
    request->dense.keys = (key_load[2]){
        {.token_weights = 1000, .token_floats = 50, .pair_weights = 10, .pair_floats = 7}};
    load step = cost_of_step(request, false);
    CU_ASSERT_EQUAL(step.ns[TIME_DENSE], 6 * (3 * 1000 + 6 * 10) + 2 * (3 * 50 + 6 * 7));
    CU_ASSERT_EQUAL(step.bytes[USE_MODEL], 3.0 * (2 * 16 + 50) * sizeof(float));

    request->dense.expands_keys = true;
    CU_ASSERT_EQUAL(cost_of_step(request, false).bytes[USE_MODEL],
                    (3.0 * 2 * 16 + 6 * 50) * sizeof(float));
}

static double attention_bytes_on_two_threads(const int64_t *ids)
{
    sb_table table = {.name = "a", .rows = 8};
    plan_request *request = new_request(&table, 1, (setting){1, .batch_size = 4});
    request->tables.features[0].is_attended = true;
    request->dedup = SB_DEDUP_ON;
    request->cluster.thread_count = 2;
    request->dense.keys = &(key_load){.token_floats = 50};
    MUST(request_measure(request, batch_of(one_id_bags(KEYS, 1, ids, 4))));
    return cost_of_step(request, false).bytes[USE_MODEL];
}

static void attention_is_charged_for_a_bag_in_each_thread_that_meets_it(void)
{
    double grouped = attention_bytes_on_two_threads((int64_t[]){1, 1, 2, 2});
    double scattered = attention_bytes_on_two_threads((int64_t[]){1, 2, 1, 2});
    CU_ASSERT_EQUAL(scattered - grouped, 2.0 * 50 * sizeof(float));
}

static plan_request *measured(const int64_t *ids, setting s)
{
    sb_table table = {.name = "a", .rows = ROWS, .sharding = SB_SHARDING_ROW_WISE};
    plan_request *request = new_request(&table, 1, s);
    request->dedup = SB_DEDUP_OFF;
    MUST(request_measure(request, batch_of(one_id_bags(KEYS, 1, ids, SAMPLES))));
    return request;
}

static void bags_are_distinct_within_a_ranks_share_and_not_the_whole_step(void)
{
    int64_t ids[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        ids[i] = i % (SAMPLES / 4);
    }
    CU_ASSERT_EQUAL(
        measured(ids, (setting){1, .batch_size = SAMPLES})->statistics.features->distinct_bags,
        0.25);
    CU_ASSERT_EQUAL(
        measured(ids, (setting){4, .batch_size = SAMPLES})->statistics.features->distinct_bags, 1);
}

/* The largest share of the ids that a rank owns. */
static double largest_share(const int64_t *ids, setting s)
{
    plan p = new_plan(measured(ids, s));
    double *shares = NEW(double, s.ranks);
    double largest = 0;
    for (const shard *at = p.placements->shards; at < grid_end(p.placements); at++) {
        for (int i = 0; i < SAMPLES; i++) {
            shares[at->rank] +=
                (double)(ids[i] >= at->rows.begin && ids[i] < at->rows.end) / SAMPLES;
        }
        largest = fmax(largest, shares[at->rank]);
    }
    return largest;
}

static void ids_sorted_by_frequency_either_way_do_not_all_go_to_one_shard(void)
{
    int64_t ids[SAMPLES];
    for (int is_reversed = 0; is_reversed <= 1; is_reversed++) {
        for (int i = 0; i < SAMPLES; i++) {
            int64_t popularity = (int64_t)pow(ROWS, random_unit(1, (uint64_t)i)) - 1;
            ids[i] = is_reversed ? ROWS - 1 - popularity : popularity;
        }
        CU_ASSERT(largest_share(ids, (setting){4, .batch_size = SAMPLES}) < 0.5);
        CU_ASSERT(largest_share(ids, (setting){4, .memory = 18 << 20, .batch_size = SAMPLES}) <
                  0.5);
    }
}

static void ids_at_random_get_equal_ranges(void)
{
    int64_t ids[SAMPLES];
    for (int i = 0; i < SAMPLES; i++) {
        ids[i] = (int64_t)(random_bits(1, (uint64_t)i) % ROWS);
    }
    plan p = new_plan(measured(ids, (setting){4, .batch_size = SAMPLES}));
    CU_ASSERT(p.placements->block_count == 4 && p.placements->shards[0].rows.end == ROWS / 4);
}

const CU_TestInfo STATISTICS_TESTS[] = {
    TEST(each_feature_has_its_bag_size_and_shares_of_distinct_bags_and_rows),
    TEST(a_padding_id_is_neither_sent_nor_a_row_that_is_met),
    TEST(attention_is_charged_for_the_ids_of_distinct_bags_and_for_those_of_samples),
    TEST(attention_is_charged_for_a_bag_in_each_thread_that_meets_it),
    TEST(bags_are_distinct_within_a_ranks_share_and_not_the_whole_step),
    TEST(ids_sorted_by_frequency_either_way_do_not_all_go_to_one_shard),
    TEST(ids_at_random_get_equal_ranges),
    CU_TEST_INFO_NULL,
};
