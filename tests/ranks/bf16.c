/* bf16 in the tables and on the wire, against the same steps in fp32. */
#include <float.h>

#include "comm/ballot.h"
#include "comm/collective.h"
#include "embed/collection_private.h"
#include "ranks/course.h"

/* The tolerance allows a few roundings to bf16, which has eight bits of precision. */
static void assert_near_but_not_equal(sb_matrix rounded, sb_matrix exact, bool differs)
{
    int64_t count = exact.rows * exact.columns;
    CU_ASSERT(all_close(rounded.data, as_doubles(exact.data, count), count, 0.03));
    int64_t is_other = memcmp(rounded.data, exact.data, (size_t)count * sizeof(float)) != 0;
    MUST(comm_reduce_ints(world, COMM_MAX, &is_other, 1));
    CU_ASSERT_EQUAL(is_other, differs);
}

static void bf16_tables_follow_fp32_ones_and_their_replicas_stay_equal(void)
{
    sb_collection *c = course_tables(SB_BF16, SB_FP32);
    assert_near_but_not_equal(course_run(c), course_run(course_tables(SB_FP32, SB_FP32)), true);

    sb_shard replica = shard_at(c, sb_collection_shard_count(c) - 1);
    int64_t bytes = replica.weights.rows * replica.weights.columns * (int64_t)sizeof(uint16_t);
    CU_ASSERT(replica.is_replica && !replica.weights.data);
    char *first = memcpy(NEW(char, bytes), replica.bf16, (size_t)bytes);
    MUST(comm_broadcast(world, 0, first, bytes));
    CU_ASSERT_EQUAL(memcmp(first, replica.bf16, (size_t)bytes), 0);
}

static sb_collection *step_once(sb_sharding sharding)
{
    static const char *const key[] = {"t"};
    sb_table table = {sizeof table, "t", 14, 32, .sharding = sharding, .dtype = SB_BF16};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){.lr = 0.3}, SB_DEDUP_OFF);
    sb_matrix pooled = new_matrix(2, table.dim);
    MUST(forward(c, one_id_bags(key, 1, (int64_t[]){world->rank, 13 - world->rank}, 2), pooled));
    MUST(sb_collection_backward(c, pooled));
    return c;
}

/* Each row has one gradient, so the order of summing cannot matter. */
static void the_rounding_of_a_weight_depends_on_no_plan(void)
{
    sb_shard whole = shard_at(step_once(SB_SHARDING_DATA_PARALLEL), 0);
    for (sb_sharding sharding = SB_SHARDING_ROW_WISE; sharding <= SB_SHARDING_COLUMN_WISE;
         sharding++) {
        sb_collection *c = step_once(sharding);
        for (int64_t i = 0; i < sb_collection_shard_count(c); i++) {
            sb_shard s = shard_at(c, i);
            for (int64_t row = 0; row < s.weights.rows; row++) {
                const uint16_t *expected =
                    whole.bf16 + (s.first_row + row) * whole.weights.columns + s.first_column;
                CU_ASSERT_EQUAL(memcmp(s.bf16 + row * s.weights.columns, expected,
                                       (size_t)s.weights.columns * sizeof *expected),
                                0);
            }
        }
    }
}

static void a_bf16_wire_halves_the_vectors_bytes_and_no_others(void)
{
    sb_matrix outputs[2];
    meter_totals spent[2];
    for (sb_dtype wire = SB_FP32; wire <= SB_BF16; wire++) {
        sb_collection *c = course_tables(SB_FP32, wire);
        meter_take(&world->meter);
        outputs[wire] = course_run(c);
        spent[wire] = meter_take(&world->meter);
    }
    assert_near_but_not_equal(outputs[SB_BF16], outputs[SB_FP32], world->size > 1);
    double ballots = (double)sizeof(ballot) * COURSE_STEPS * (world->size - 1);
    double vectors = spent[SB_FP32].bytes[DOING_OUTPUT_DIST] - ballots;
    for (activity a = DOING_READ; a < ACTIVITY_COUNT; a++) {
        double saved = spent[SB_FP32].bytes[a] - spent[SB_BF16].bytes[a];
        CU_ASSERT(a == DOING_GRAD_DIST ? (saved > 0) == (world->size > 1)
                                       : saved == (a == DOING_OUTPUT_DIST ? vectors / 2 : 0));
    }
}

enum { DIM = 2, ROWS = 14 };

static sb_collection *new_bf16_zeros(sb_sharding sharding)
{
    sb_table table = {sizeof table,          "t", ROWS, DIM, .sharding = sharding, .dtype = SB_BF16,
                      .has_init_range = true};
    sb_optimizer sgd = {sizeof sgd, .lr = 1};
    return new_collection_of(world, (sb_collection_options){sizeof(sb_collection_options), &table,
                                                            1, &sgd, .wire_dtype = SB_BF16});
}

static void a_weight_that_would_round_to_infinity_is_not_written(void)
{
    sb_collection *c = new_bf16_zeros(SB_SHARDING_ROW_WISE);
    sb_ints id = {&(int64_t){3}, 1, SB_INT64};
    sb_matrix row = matrix_of((float[DIM]){1, -FLT_MAX}, 1, DIM);
    sb_slice slice = {sizeof slice, .rows = 1, .columns = DIM, .data = row.data};
    sb_state *view = NULL;
    MUST(sb_state_create(c, &view));
    ASSERT_REFUSED(sb_collection_write_rows(c, 0, id, row), "not finite");
    ASSERT_REFUSED(sb_state_write(view, &slice), "not finite");
    row.data[1] = -0x1.fep127F; /* the lowest bf16 */
    MUST(sb_collection_write_rows(c, 0, id, row));
    MUST(sb_state_write(view, &slice));
    sb_state_destroy(view);
}

static sb_lookup *pool_one_id(sb_collection *c, int64_t id, int64_t count)
{
    int64_t *ids = NEW(int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        ids[i] = id;
    }
    sb_lookup_options options = {sizeof options, .weight_gradients = true};
    sb_batch *batch = batch_of(one_id_bags((const char *[]){"t"}, 1, ids, count));
    sb_lookup *l = NULL;
    MUST(sb_lookup_begin_with(c, batch, &options, &l));
    MUST(sb_lookup_wait(l, new_matrix(count, DIM)));
    return l;
}

/* Every value is exact in bf16. The large lookup moves the buffer that holds the kept gradients. */
static void gradients_accumulate_over_a_bf16_wire_and_weights_get_theirs_from_bf16_rows(void)
{
    enum { LAST = ROWS - 1, MANY = 5000 };
    for (sb_sharding how = SB_SHARDING_TABLE_WISE; how <= SB_SHARDING_DATA_PARALLEL; how++) {
        sb_collection *c = new_bf16_zeros(how);
        sb_matrix gradient = matrix_of((float[DIM]){1, 2}, 1, DIM);
        float of_weight = 0;
        MUST(sb_lookup_backward(pool_one_id(c, LAST, 1), gradient));
        MUST(sb_lookup_backward(pool_one_id(c, 0, MANY), new_matrix(MANY, DIM)));
        MUST(sb_lookup_backward(pool_one_id(c, LAST, 1), gradient));
        MUST(sb_collection_step(c));
        MUST(sb_lookup_backward_weighted(pool_one_id(c, LAST, 1), gradient, &of_weight, 1));
        CU_ASSERT_EQUAL(of_weight, (float)(-2 * world->size * (1 * 1 + 2 * 2)));
    }
}

const CU_TestInfo BF16_TESTS[] = {
    TEST(bf16_tables_follow_fp32_ones_and_their_replicas_stay_equal),
    TEST(the_rounding_of_a_weight_depends_on_no_plan),
    TEST(a_bf16_wire_halves_the_vectors_bytes_and_no_others),
    TEST(a_weight_that_would_round_to_infinity_is_not_written),
    TEST(gradients_accumulate_over_a_bf16_wire_and_weights_get_theirs_from_bf16_rows),
    CU_TEST_INFO_NULL,
};
