/* What input_dist checks, and what it leaves as it is. */
#include <math.h>

#include "embed/collection_private.h"
#include "ranks/world.h"

enum { ROWS = 8, DIM = 3 };
static const char *const FEATURES[] = {"a", "b"};

static sb_collection *new_tables(sb_sharding sharding, sb_pooling pooling, sb_dedup dedup)
{
    sb_table table = {sizeof table, "t", ROWS, DIM, FEATURES, 2, pooling, .sharding = sharding};
    return new_collection(world, &table, 1, (sb_optimizer){.lr = 1}, dedup);
}

static sb_status step(sb_collection *c, const example *e)
{
    return forward(c, e->arrays, new_matrix(4, sb_collection_width(c)));
}

static void use_offsets(example *e, bool keeps_lengths)
{
    e->arrays.offsets = (sb_ints){e->offsets, 8, SB_INT64};
    e->arrays.lengths = keeps_lengths ? e->arrays.lengths : (sb_ints){0};
}

static void use_weights(example *e, int64_t count)
{
    e->arrays.weights = e->weights;
    e->arrays.weight_count = count;
}

/* A good batch goes first, and then the last rank's breaks in place. */
#define ASSERT_BREAKS(change, fragment) \
    do { \
        example *e = new_example(); \
        MUST(step(c, e)); \
        if (is_last_rank()) { \
            change; \
        } \
        ASSERT_REFUSED(step(c, e), fragment); \
    } while (0)

static void assert_validates_bags(sb_collection *c)
{
    ASSERT_BREAKS(e->lengths[4] = -1, "key \"b\": length -1 at position 1 is negative");
    ASSERT_BREAKS(e->lengths[0] = e->lengths[1] = INT64_MAX, "\"a\": length 9223372036854775807");
    ASSERT_BREAKS(e->lengths[4] += INT64_C(1) << 32,
                  "length 4294967297 at position 1 is too large");
    ASSERT_BREAKS((e->lengths[0] = e->lengths[1] = INT32_MAX, e->lengths[2] = 5),
                  "the lengths add up to 4294967299");
    ASSERT_BREAKS(e->lengths[6] = 2, "key \"b\": the lengths add up to 8");
    ASSERT_BREAKS(e->lengths[6] = 0, "key \"b\": the lengths add up to 6");
    ASSERT_BREAKS(e->arrays.values.data = NULL, "values has no data");

    ASSERT_BREAKS((use_offsets(e, false), e->offsets[0] = 1), "offsets must start with 0");
    ASSERT_BREAKS((use_offsets(e, false), e->offsets[5] = INT64_MIN),
                  "key \"b\": offset -9223372036854775808 at position 2 is below the 4 before it");
    ASSERT_BREAKS((use_offsets(e, false), e->offsets[7] += INT64_C(1) << 32),
                  "key \"b\": the offsets count 4294967303 ids");
    ASSERT_BREAKS((use_offsets(e, true), e->offsets[1] = 1),
                  "key \"a\": length 2 at position 0 disagrees with the offsets, which give 1");
    ASSERT_BREAKS((use_offsets(e, true), e->arrays.offsets.count = 7), "7 offsets for 7 lengths");

    ASSERT_BREAKS(e->strides[0] = -2, "key \"a\": stride -2");
    ASSERT_BREAKS(e->strides[3] = 3, "key \"b\": stride_per_key_per_rank counts 6 bags");
    ASSERT_BREAKS(e->arrays.stride_per_key_per_rank.count = 3, "do not divide among 2 keys");
    ASSERT_BREAKS(e->arrays.stride_per_key_per_rank.count = 0, "the 7 bags do not divide");
}

static void assert_validates_keys(sb_collection *c)
{
    ASSERT_BREAKS(e->arrays.key_count = 0, "do not divide among 0 keys");
    ASSERT_BREAKS(e->keys[0] = NULL, "the list of keys is missing, or holds NULL");
    ASSERT_BREAKS(e->keys[1] = "a", "key \"a\": appears twice");
    ASSERT_BREAKS(e->arrays = one_id_bags((e->keys[1] = "a", e->keys), 2, e->values, 4),
                  "key \"a\": appears twice; a lookup needs unique keys");
    ASSERT_BREAKS(e->keys[1] = "c", "key \"b\": is not in the batch");
    ASSERT_BREAKS(e->inverse_keys[1] = "b", "inverse key \"b\" appears twice");
    ASSERT_BREAKS(e->inverse_keys[0] = "c", "key \"b\": has no inverse indices");
    ASSERT_BREAKS(e->inverse[5] = 3, "key \"a\": inverse index 3 of sample 1 is out of range");
    ASSERT_BREAKS(e->inverse[0] = -1, "key \"b\": inverse index -1");
    ASSERT_BREAKS(e->arrays.inverse_indices.count = 7, "do not divide among 2 keys");
}

static void assert_validates_values(sb_collection *c)
{
    ASSERT_BREAKS((e->values[4] = e->values[5] = 4, e->values[6] = ROWS),
                  "key \"b\": id 8 at position 3 is out of range");
    ASSERT_BREAKS(e->values[3] = -1, "id -1 at position 0");
    ASSERT_BREAKS(e->values[3] = INT64_MIN, "id -9223372036854775808");
    ASSERT_BREAKS(e->values[6] = (INT64_C(1) << 32) + 4, "id 4294967300");
    ASSERT_BREAKS(use_weights(e, 6), "6 weights for 7 values");
    ASSERT_BREAKS((use_weights(e, 7), e->weights[4] = NAN), "key \"b\": weight nan at position 1");
}

static void input_dist_validates_all_of_every_batch(void)
{
    for (sb_dedup dedup = SB_DEDUP_AUTO; dedup <= SB_DEDUP_OFF; dedup++) {
        sb_collection *c = new_tables(SB_SHARDING_ROW_WISE, SB_POOLING_SUM, dedup);
        assert_validates_bags(c);
        assert_validates_keys(c);
        assert_validates_values(c);
    }
    sb_collection *c = new_tables(SB_SHARDING_ROW_WISE, SB_POOLING_MEAN, SB_DEDUP_AUTO);
    ASSERT_BREAKS(use_weights(e, 7), "pools by mean");
}

static const kernel_set *real_kernels;
static int64_t copies;
static int64_t indexed_passes;

static float count_gather(sb_matrix out, sb_matrix in, const uint32_t *index, const float *scales,
                          caching how)
{
    copies++;
    indexed_passes += index != NULL;
    return real_kernels->gather(out, in, index, scales, how);
}

static void count_scatter_add(sb_matrix out, sb_matrix in, const uint32_t *index)
{
    indexed_passes++;
    real_kernels->scatter_add(out, in, index);
}

static float count_sweep(sb_matrix gradient, range rows, swept_list features, float scale,
                         caching how)
{
    for (int64_t i = 0; i < features.count; i++) {
        copies++;
        indexed_passes += features.items[i].inverse != NULL;
    }
    return real_kernels->sweep(gradient, rows, features, scale, how);
}

static void count_step(sb_collection *c, sb_batch_arrays batch)
{
    kernel_set counting = *world->kernels;
    counting.gather = count_gather;
    counting.scatter_add = count_scatter_add;
    counting.sweep = count_sweep;
    real_kernels = world->kernels;
    world->kernels = &counting;
    copies = indexed_passes = 0;
    sb_matrix pooled = new_matrix(4, sb_collection_width(c));
    MUST(forward(c, batch, pooled));
    MUST(sb_collection_backward(c, pooled));
    world->kernels = real_kernels;
}

/* The one copy of a key each way is between the exchange's buffer and the caller's matrix. The
 * owner pools its own samples in place. */
static void plain_batches_take_the_variable_path_with_no_copy_and_no_identity_gather(void)
{
    sb_collection *c = new_tables(SB_SHARDING_TABLE_WISE, SB_POOLING_SUM, SB_DEDUP_AUTO);
    sb_batch_arrays batch = one_id_bags(FEATURES, 2, (int64_t[]){3, 1, 4, 5}, 4);
    int64_t inverse[] = {0, 1, 2, 3, 0, 1, 2, 3};
    for (int is_variable = 0; is_variable < 2; is_variable++) {
        count_step(c, batch);
        CU_ASSERT(copies == (sb_collection_shard_count(c) ? 2 : 4) && indexed_passes == 0);
        CU_ASSERT_PTR_EQUAL(c->latest->route.features.items[1].bags.ids.data,
                            (const int64_t *)batch.values.data + 4);
        batch.inverse_keys = FEATURES;
        batch.inverse_key_count = 2;
        batch.inverse_indices = (sb_ints){inverse, 8, SB_INT64};
    }
    inverse[0] = 1;
    count_step(c, batch);
    CU_ASSERT(indexed_passes > 0);
}

/* Row r of the table holds r, so a sample's output is the sum of its ids. */
static void input_dist_keeps_the_inverse_indices_whether_or_not_the_keys_are_in_order(void)
{
    sb_collection *c = new_tables(SB_SHARDING_ROW_WISE, SB_POOLING_SUM, SB_DEDUP_AUTO);
    sb_shard s = shard_at(c, 0);
    for (int64_t row = 0; row < s.weights.rows; row++) {
        matrix_row(s.weights, row)[0] = (float)(s.first_row + row);
    }
    example *e = new_example();
    e->values[2] = 0;
    sb_batch *batches[] = {batch_of(e->arrays), NULL};
    KEEP(sb_batch_permute(batches[0], e->inverse_keys, 2, &batches[1]), batches[1]);
    for (int i = 0; i < 2; i++) {
        sb_matrix pooled = new_matrix(4, sb_collection_width(c));
        MUST(sb_collection_forward(c, batches[i], pooled));
        for (int sample = 0; sample < 4; sample++) {
            CU_ASSERT_EQUAL(matrix_row(pooled, sample)[0], sample == 1 || sample == 2 ? 3 : 0);
            CU_ASSERT_EQUAL(matrix_row(pooled, sample)[DIM], (float)(4 + sample));
        }
    }
}

const CU_TestInfo INPUT_DIST_TESTS[] = {
    TEST(input_dist_validates_all_of_every_batch),
    TEST(plain_batches_take_the_variable_path_with_no_copy_and_no_identity_gather),
    TEST(input_dist_keeps_the_inverse_indices_whether_or_not_the_keys_are_in_order),
    CU_TEST_INFO_NULL,
};
