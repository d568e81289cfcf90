/* Keyed tables that fill up, and rows by id. The reference in collection.c has the rest. */
#include "base/key_map.h"
#include "ranks/world.h"

enum { DIM = 20 };

static const char *const KEY[] = {"t"};
static const sb_optimizer ADAGRAD = {sizeof ADAGRAD, SB_OPTIMIZER_ROWWISE_ADAGRAD, .lr = 0.1,
                                     .eps = 0.01};

static sb_table keyed_table(int64_t rows, sb_sharding sharding)
{
    return (sb_table){sizeof(sb_table), "t",          rows, DIM, .sharding = sharding,
                      .init_scale = 1,  .keyed = true};
}

static sb_ints ids_of(const int64_t *ids, int64_t count)
{
    return (sb_ints){ids, count, SB_INT64};
}

/* The ranks share out the ids, and each output is its own gradient. */
static void step_on(sb_context *context, sb_collection *c, const int64_t *ids, int64_t count)
{
    range own = range_share(count, context->rank, context->size);
    sb_matrix pooled = new_matrix(range_size(own), DIM);
    MUST(forward(c, one_id_bags(KEY, 1, ids + own.begin, range_size(own)), pooled));
    MUST(sb_collection_backward(c, pooled));
}

static sb_matrix rows_of(sb_collection *c, const int64_t *ids, int64_t count, bool *found)
{
    sb_matrix rows = new_matrix(count, DIM);
    MUST(sb_collection_read_rows(c, 0, ids_of(ids, count), rows, found));
    return rows;
}

static bool has_row(sb_collection *c, int64_t id)
{
    bool found = false;
    rows_of(c, &id, 1, &found);
    return found;
}

static sb_key_counts counts_of(const sb_collection *c)
{
    sb_key_counts counts = {.struct_size = sizeof counts};
    MUST(sb_collection_key_counts(c, 0, &counts));
    return counts;
}

static void a_full_table_gives_up_the_row_that_was_seen_longest_ago(void)
{
    sb_table table = keyed_table(3, SB_SHARDING_COLUMN_WISE);
    sb_collection *c = new_collection(world, &table, 1, ADAGRAD, SB_DEDUP_AUTO);
    step_on(world, c, (int64_t[]){INT64_MIN, -1, 0}, 3);
    step_on(world, c, (int64_t[]){0, INT64_MIN}, 2);
    step_on(world, c, (int64_t[]){INT64_MAX, 0}, 2);
    CU_ASSERT(!has_row(c, -1) && has_row(c, INT64_MIN) && has_row(c, INT64_MAX) && has_row(c, 0));
    step_on(world, c, (int64_t[]){9, 8, 0, 7, 9}, 5);
    CU_ASSERT(has_row(c, 0) && has_row(c, 7) && has_row(c, 8) && !has_row(c, 9));
    sb_key_counts counts = counts_of(c);
    CU_ASSERT(counts.rows == 3 && counts.admitted == 6 && counts.displaced == 3 &&
              counts.turned_away == 1);
}

static void an_evaluation_admits_nothing(void)
{
    sb_table table = keyed_table(10, SB_SHARDING_AUTO);
    sb_collection *c = new_collection(world, &table, 1, ADAGRAD, SB_DEDUP_AUTO);
    sb_matrix pooled = matrix_of(roll_floats(&(dice){0}, DIM), 1, DIM);
    MUST(sb_collection_evaluate(c, batch_of(one_id_bags(KEY, 1, &(int64_t){5}, 1)), pooled));
    CU_ASSERT(all_close(pooled.data, NEW(double, DIM), DIM, 0));
    CU_ASSERT_EQUAL(counts_of(c).rows, 0);
}

static void an_overflowing_table_does_not_depend_on_the_ranks_and_is_saved_whole(void)
{
    enum { IDS = 40000, STEP_IDS = 12000 };
    dice d = {.seed = 1};
    sb_context *alone = NULL;
    sb_table table = keyed_table(INT64_C(7) * GROUP_ROWS + 11, SB_SHARDING_ROW_WISE);
    table.min_count = 2;
    table.evict_after = 5;
    MUST(context_alone(&test_memory, world, &alone));
    sb_collection *spread = new_collection(world, &table, 1, ADAGRAD, SB_DEDUP_ON);
    sb_collection *whole = new_collection(alone, &table, 1, ADAGRAD, SB_DEDUP_OFF);
    int64_t *all = NEW(int64_t, IDS);
    int64_t *ids = NEW(int64_t, STEP_IDS);
    for (int64_t i = 0; i < IDS; i++) {
        all[i] = (int64_t)random_bits(2, (uint64_t)i);
    }
    for (int step = 0; step < 8; step++) {
        for (int64_t i = 0; i < STEP_IDS; i++) {
            ids[i] = all[roll(&d, IDS)];
        }
        step_on(world, spread, ids, STEP_IDS);
        step_on(alone, whole, ids, STEP_IDS);
    }
    sb_key_counts counts = counts_of(spread);
    CU_ASSERT(counts.displaced > 0 && counts.displaced == counts_of(whole).displaced &&
              counts.waiting == counts_of(whole).waiting);
    const double *expected = as_doubles(rows_of(whole, all, IDS, NULL).data, (int64_t)IDS * DIM);
    CU_ASSERT(all_close(rows_of(spread, all, IDS, NULL).data, expected, (int64_t)IDS * DIM, 1e-5));

    sb_collection *loaded = NULL;
    const char *path = common_path("keyed.safetensors");
    MUST(sb_collection_save(spread, path, NULL));
    MUST(sb_collection_load(world, path, NULL, &loaded));
    CU_ASSERT(all_close(rows_of(loaded, all, IDS, NULL).data, expected, (int64_t)IDS * DIM, 1e-5));
    sb_collection_destroy(loaded);
}

static void written_rows_read_back_and_the_highest_rank_wins(void)
{
    for (int kind = 0; kind < 9; kind++) {
        sb_table table = keyed_table(5000, (sb_sharding)(kind / 2));
        table.keyed = kind % 2;
        table.frozen = kind % 3 == 0;
        sb_collection *c = new_collection(world, &table, 1, ADAGRAD, SB_DEDUP_AUTO);
        const int64_t ids[] = {INT64_C(700) * world->rank, 4999};
        float *values = roll_floats(&(dice){.seed = (uint64_t)world->rank}, INT64_C(2) * DIM);
        MUST(sb_collection_write_rows(c, 0, ids_of(ids, 2), matrix_of(values, 2, DIM)));
        memcpy(values + DIM,
               roll_floats(&(dice){.seed = (uint64_t)world->size - 1}, INT64_C(2) * DIM) + DIM,
               DIM * sizeof *values);
        CU_ASSERT(all_close(rows_of(c, ids, 2, NULL).data, as_doubles(values, INT64_C(2) * DIM),
                            INT64_C(2) * DIM, 0));
    }
}

static void one_ranks_bad_rows_fail_on_all_and_write_nothing(void)
{
    sb_table tables[] = {keyed_table(2, SB_SHARDING_AUTO),
                         {sizeof(sb_table), "direct", 9, .dim = DIM}};
    sb_collection *c = new_collection(world, tables, 2, ADAGRAD, SB_DEDUP_AUTO);
    const int64_t ids[] = {1, is_last_rank() ? 9 : 1, 3};
    sb_matrix rows = new_matrix(2, DIM);
    ASSERT_REFUSED(sb_collection_write_rows(c, 1, ids_of(ids, 2), rows), "id 9 at position 1");
    ASSERT_REFUSED(sb_collection_read_rows(c, 0, ids_of(ids, 3), rows, NULL), "must hold [3, 20]");
    ASSERT_REFUSED(sb_collection_read_rows(c, 2, ids_of(ids, 2), rows, NULL), "no table 2");
    ASSERT_REFUSED(
        sb_collection_key_counts(c, 1, &(sb_key_counts){.struct_size = sizeof(sb_key_counts)}),
        "not keyed");
    ASSERT_REFUSED(
        sb_collection_sequence(c, 0, 0, &(sb_sequence){.struct_size = sizeof(sb_sequence)}),
        "no unpooled feature");
    rows.data[DIM] = is_last_rank() ? NAN : 0;
    ASSERT_REFUSED(sb_collection_write_rows(c, 0, ids_of(ids, 2), rows), "not finite");
    CU_ASSERT_EQUAL(counts_of(c).rows, 0);
    ASSERT_REFUSED(sb_collection_write_rows(c, 0, ids_of(ids, 3), new_matrix(3, DIM)), "too full");
    CU_ASSERT_EQUAL(counts_of(c).rows, 2);
    if (world->size > 1) {
        ASSERT_REFUSED(
            sb_collection_read_rows(c, is_last_rank(), ids_of(ids, 1), new_matrix(1, DIM), NULL),
            "different tables");
    }
}

const CU_TestInfo KEYED_TESTS[] = {
    TEST(a_full_table_gives_up_the_row_that_was_seen_longest_ago),
    TEST(an_evaluation_admits_nothing),
    TEST(an_overflowing_table_does_not_depend_on_the_ranks_and_is_saved_whole),
    TEST(written_rows_read_back_and_the_highest_rank_wins),
    TEST(one_ranks_bad_rows_fail_on_all_and_write_nothing),
    CU_TEST_INFO_NULL,
};
