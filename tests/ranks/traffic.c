/* What a step sends, counted at the transport. */
#include "comm/collective.h"
#include "ranks/spy.h"

enum { DIM = 8, ROWS = 84 };

static spy counter;

static sb_collection *new_counted_collection(const sb_table *tables, int64_t count,
                                             sb_optimizer optimizer, sb_dedup dedup)
{
    return new_collection(new_spied_context(&counter), tables, count, optimizer, dedup);
}

/* The words that all ranks together send in one step. */
static int64_t words_of_step(sb_collection *c, sb_batch_arrays batch, int64_t sample_count)
{
    sb_matrix pooled = new_matrix(sample_count, sb_collection_width(c));
    counter.sent_words = counter.exchanges = counter.begun = 0;
    MUST(forward(c, batch, pooled));
    MUST(sb_collection_backward(c, pooled));
    MUST(comm_reduce_ints(world, COMM_SUM, &counter.sent_words, 1));
    return counter.sent_words;
}

static const char *const KEY[] = {"t"};

/* A bag of one id costs its end offset and its id, a vector back, and a gradient out. */
static int64_t words_of_bags(int64_t bags)
{
    return bags * (2 + 2 * DIM);
}

static sb_batch_arrays a_bag_for_each_row(void)
{
    int64_t ids[ROWS];
    for (int row = 0; row < ROWS; row++) {
        ids[row] = row;
    }
    return one_id_bags(KEY, 1, ids, ROWS);
}

static int64_t words_beyond_counts(sb_sharding sharding, sb_dedup dedup, sb_batch_arrays batch,
                                   int64_t sample_count)
{
    sb_table table = {sizeof table, "t", ROWS, DIM, .sharding = sharding};
    sb_collection *c = new_counted_collection(&table, 1, (sb_optimizer){0}, dedup);
    int64_t counts = words_of_step(c, one_id_bags(KEY, 1, NULL, 0), 0);
    return words_of_step(c, batch, sample_count) - counts;
}

static void a_bag_that_many_samples_share_travels_once_and_an_unused_one_never(void)
{
    enum { SAMPLES = 1000, USED_BAGS = 5 };
    int64_t inverse[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        inverse[sample] = sample % USED_BAGS;
    }
    sb_batch_arrays batch = a_bag_for_each_row();
    batch.stride_per_key_per_rank = (sb_ints){(int64_t[]){ROWS}, 1, SB_INT64};
    batch.inverse_keys = KEY;
    batch.inverse_key_count = 1;
    batch.inverse_indices = (sb_ints){inverse, SAMPLES, SB_INT64};
    CU_ASSERT_EQUAL(words_beyond_counts(SB_SHARDING_TABLE_WISE, SB_DEDUP_OFF, batch, SAMPLES),
                    words_of_bags((int64_t)USED_BAGS * (world->size - 1)));
}

static void bytes_sent_fall_with_the_duplication_of_a_plain_batch(void)
{
    enum { SAMPLES = 64 };
    int64_t ids[SAMPLES];
    for (int64_t distinct = SAMPLES; distinct > 0; distinct /= 4) {
        for (int64_t sample = 0; sample < SAMPLES; sample++) {
            ids[sample] = sample % distinct;
        }
        sb_batch_arrays batch = one_id_bags(KEY, 1, ids, SAMPLES);
        for (sb_dedup dedup = SB_DEDUP_AUTO; dedup <= SB_DEDUP_OFF; dedup++) {
            int64_t bags = dedup == SB_DEDUP_OFF ? SAMPLES : distinct;
            CU_ASSERT_EQUAL(words_beyond_counts(SB_SHARDING_TABLE_WISE, dedup, batch, SAMPLES),
                            words_of_bags(bags * (world->size - 1)));
        }
    }
}

/* Each rank sends each of its bags to one owner, unless it is that owner, so on any number of ranks
 * it sends less than it would to a single other one. */
static void row_wise_bytes_of_one_id_bags_do_not_grow_with_the_ranks(void)
{
    int64_t words =
        words_beyond_counts(SB_SHARDING_ROW_WISE, SB_DEDUP_OFF, a_bag_for_each_row(), ROWS);
    CU_ASSERT_EQUAL(words / world->size, words_of_bags(ROWS - ROWS / world->size));
}

/* Tables take the two shardings in turn. */
static void assert_collectives(sb_sharding first, sb_sharding second, int64_t exchange_count,
                               int64_t other_count)
{
    enum { TABLES = 200 };
    sb_table *tables = NEW(sb_table, TABLES);
    for (int t = 0; t < TABLES; t++) {
        tables[t] =
            (sb_table){sizeof *tables, NULL, ROWS, DIM, KEY, 1, .sharding = t % 2 ? second : first};
        MUST(arena_print(&test_memory, &tables[t].name, "t%d", t));
    }
    sb_optimizer rowwise = {.type = SB_OPTIMIZER_ROWWISE_ADAGRAD};
    for (int count = 2; count <= TABLES; count *= 100) {
        words_of_step(new_counted_collection(tables, count, rowwise, SB_DEDUP_AUTO),
                      a_bag_for_each_row(), ROWS);
        CU_ASSERT_EQUAL(counter.exchanges, exchange_count);
        CU_ASSERT_EQUAL(counter.begun - counter.exchanges, other_count);
    }
}

static void a_step_has_the_same_collectives_for_2_tables_and_200(void)
{
    assert_collectives(SB_SHARDING_TABLE_WISE, SB_SHARDING_ROW_WISE, 4, 5);
    assert_collectives(SB_SHARDING_COLUMN_WISE, SB_SHARDING_DATA_PARALLEL, 4 + (world->size > 1),
                       6);
}

const CU_TestInfo TRAFFIC_TESTS[] = {
    TEST(a_bag_that_many_samples_share_travels_once_and_an_unused_one_never),
    TEST(bytes_sent_fall_with_the_duplication_of_a_plain_batch),
    TEST(row_wise_bytes_of_one_id_bags_do_not_grow_with_the_ranks),
    TEST(a_step_has_the_same_collectives_for_2_tables_and_200),
    CU_TEST_INFO_NULL,
};
