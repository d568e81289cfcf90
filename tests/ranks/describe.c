/* What a program with a training loop of its own asks of a collection. */
#include "ranks/world.h"

enum { ROWS = 10, WIDTH = 3 + 2 * 5 };
static const char *const KEYS[] = {"a", "b"};
static const sb_table TABLES[] = {
    {sizeof(sb_table), "narrow", ROWS, 3, KEYS, .feature_count = 1},
    {sizeof(sb_table), "unpooled", ROWS, 4, KEYS, 1, .pooling = SB_POOLING_NONE},
    {sizeof(sb_table), "wide", ROWS, 5, KEYS, .feature_count = 2},
};

static sb_collection *new_tables(void)
{
    return new_collection(world, TABLES, COUNT_OF(TABLES), (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
}

/* One sample, with id 7 under "a" and id 2 under "b". */
static sb_matrix look_up(sb_collection *c)
{
    sb_matrix pooled = new_matrix(1, WIDTH);
    sb_batch_arrays arrays = one_id_bags(KEYS, 2, (int64_t[]){0}, 1);
    arrays.values.data = (int64_t[]){7, 2};
    MUST(forward(c, arrays, pooled));
    return pooled;
}

static void a_features_columns_hold_its_row(void)
{
    sb_collection *c = new_tables();
    int64_t wide = sb_collection_find_table(c, "wide");
    sb_matrix part = {0};
    sb_matrix row = {.data = NEW(float, 5), .rows = 1, .columns = 5};
    MUST(sb_collection_columns(c, wide, 1, look_up(c), &part));
    MUST(sb_collection_read_rows(c, wide, (sb_ints){(int64_t[]){2}, 1, SB_INT64}, row, NULL));
    CU_ASSERT(part.rows == 1 && part.columns == 5 && part.stride == WIDTH);
    CU_ASSERT(all_close(part.data, as_doubles(row.data, 5), 5, 0));
}

static void what_the_collection_lacks_is_refused(void)
{
    sb_collection *c = new_tables();
    sb_matrix whole = new_matrix(2, WIDTH);
    sb_matrix part = {0};
    sb_sequence sequence = {.struct_size = sizeof sequence};
    sb_shard shard = {.struct_size = sizeof shard};
    int64_t none = sb_collection_find_table(c, "Wide");
    CU_ASSERT_EQUAL(sb_collection_find_table(c, NULL), -1);
    ASSERT_REFUSED(sb_collection_columns(c, none, 0, whole, &part), "there is no table -1");
    ASSERT_REFUSED(sb_collection_columns(c, 1, 0, whole, &part), "has no pooled feature 0");
    ASSERT_REFUSED(sb_collection_columns(c, 2, 2, whole, &part), "has no pooled feature 2");
    ASSERT_REFUSED(sb_collection_columns(c, 0, 0, new_matrix(2, 3), &part), "must hold [2, 13]");
    ASSERT_REFUSED(sb_collection_sequence(c, 0, 0, &sequence), "has no unpooled feature 0");
    ASSERT_REFUSED(sb_collection_sequence(c, 1, 0, &sequence), "needs a successful forward");
    ASSERT_REFUSED(sb_collection_shard(c, -1, &shard), "there is no shard -1");
    ASSERT_REFUSED(sb_collection_read_rows(c, 0, (sb_ints){.count = 1}, new_matrix(1, 3), NULL),
                   "the ids need their data");
}

/* 1 + 2^-8 + 2^-10 lies nearer to 1 + 2^-7, the next bf16 after 1. */
static void a_bf16_row_reads_back_rounded_to_the_nearest(void)
{
    sb_table table = {sizeof table, "t", ROWS, 2, .dtype = SB_BF16};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_AUTO);
    sb_ints id = {(int32_t[]){3}, 1, SB_INT32};
    sb_matrix row = new_matrix(1, 2);
    MUST(sb_collection_write_rows(c, 0, id, matrix_of((float[]){-2, 0x1.014p0F}, 1, 2)));
    MUST(sb_collection_read_rows(c, 0, id, row, NULL));
    CU_ASSERT(row.data[0] == -2 && row.data[1] == 0x1.02p0F);
}

/* With the output as its own gradient, SGD at lr 1 takes scale * ranks of a weight away. */
static void the_scale_multiplies_the_learning_rate_until_it_is_set_again(void)
{
    sb_collection *c = new_tables();
    double expected = look_up(c).data[0];
    MUST(sb_collection_set_lr_scale(c, 0.1));
    ASSERT_REFUSED(sb_collection_set_lr_scale(c, is_last_rank() ? NAN : 1), "must be from 0 to");
    if (world->size > 1) {
        ASSERT_REFUSED(sb_collection_set_lr_scale(c, is_last_rank() ? 2 : 1), "rank 0 has 1.0");
    }
    for (int step = 0; step < 2; step++) {
        MUST(sb_collection_backward(c, look_up(c)));
        expected *= 1 - 0.1 * world->size;
    }
    CU_ASSERT_DOUBLE_EQUAL(look_up(c).data[0], expected, 1e-6);
    CU_ASSERT_EQUAL(sb_collection_steps(c), 2);
}

const CU_TestInfo DESCRIBE_TESTS[] = {
    TEST(a_features_columns_hold_its_row),
    TEST(what_the_collection_lacks_is_refused),
    TEST(a_bf16_row_reads_back_rounded_to_the_nearest),
    TEST(the_scale_multiplies_the_learning_rate_until_it_is_set_again),
    CU_TEST_INFO_NULL,
};
