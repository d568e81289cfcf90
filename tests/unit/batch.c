/* Validating batches. */
#include "batch/view.h"
#include "support/harness.h"

/* Four samples. Key "a" has bags {1, 2}, {} and {3}, of which no sample uses the second; key "b"
 * has a bag of one id for each sample. */
typedef struct example {
    const char *keys[2];
    const char *inverse_keys[2];
    int64_t lengths[7];
    int64_t values[7];
    int64_t strides[4];
    int64_t inverse[8];
    float weights[7];
    sb_table table;
    sb_batch batch;
} example;

static example *new_example(void)
{
    example *e = NEW(example, 1);
    *e = (example){{"a", "b"},
                   {"b", "a"},
                   {2, 0, 1, 1, 1, 1, 1},
                   {1, 2, 3, 4, 5, 6, 7},
                   {2, 1, 0, 4},
                   {0, 1, 2, 3, 2, 0, 0, 2},
                   .table = {.name = "t", .rows = 8}};
    e->batch.arrays = (sb_batch_arrays){.keys = e->keys,
                                        .key_count = 2,
                                        .lengths = {e->lengths, 7, SB_INT64},
                                        .values = {e->values, 7, SB_INT64},
                                        .stride_per_key_per_rank = {e->strides, 4, SB_INT64},
                                        .inverse_keys = e->inverse_keys,
                                        .inverse_key_count = 2,
                                        .inverse_indices = {e->inverse, 8, SB_INT64}};
    return e;
}

static sb_status look_up_b(const example *e)
{
    batch_view view = {0};
    table_set tables = {.lookups = &(lookup){.table = &e->table, .feature = "b"},
                        .lookup_count = 1};
    return batch_validate(&test_memory, &e->batch, &tables, &view);
}

static void a_view_matches_keys_by_name_and_marks_unused_bags(void)
{
    batch_view view = {0};
    MUST(batch_inspect(&test_memory, &new_example()->batch, &view));
    const key_view *a = batch_find_key(&view, "a");
    const key_view *b = batch_find_key(&view, "b");
    CU_ASSERT_EQUAL(view.sample_count, 4);
    CU_ASSERT(a->bag_count == 3 && a->offsets[3] == 3 && a->has_empty_bag);
    CU_ASSERT(a->inverse[0] == 2 && a->used[0] && !a->used[1] && a->used[2]);
    CU_ASSERT(ints_at(b->ids, 0) == 4 && !b->has_empty_bag);
    CU_ASSERT_PTR_NULL(b->inverse);
    CU_ASSERT_PTR_NULL(batch_find_key(&view, "c"));
}

#define ASSERT_BREAKS(change, fragment) \
    do { \
        example *e = new_example(); \
        change; \
        ASSERT_REFUSED(look_up_b(e), fragment); \
    } while (0)

static void inconsistent_arrays_are_refused_with_the_key(void)
{
    MUST(look_up_b(new_example()));
    ASSERT_BREAKS(e->keys[1] = "a", "key \"a\" appears twice");
    ASSERT_BREAKS(e->inverse_keys[1] = "b", "inverse key \"b\" appears twice");
    ASSERT_BREAKS(e->lengths[4] = -1, "key \"b\": length -1 at position 1 is negative");
    ASSERT_BREAKS(e->lengths[0] = e->lengths[1] = INT64_MAX,
                  "key \"a\": length 9223372036854775807");
    ASSERT_BREAKS(e->lengths[6] = 2, "key \"b\": the lengths add up to 8");
    ASSERT_BREAKS(e->lengths[6] = 0, "key \"b\": the lengths add up to 6");
    ASSERT_BREAKS(e->strides[0] = -2, "key \"a\": stride -2");
    ASSERT_BREAKS(e->strides[3] = 3, "key \"b\": stride_per_key_per_rank counts 6 bags");
    ASSERT_BREAKS(e->inverse[5] = 3, "key \"a\": inverse index 3 of sample 1 is out of range");
    ASSERT_BREAKS(e->inverse[0] = -1, "key \"b\": inverse index -1");
    ASSERT_BREAKS(e->batch.arrays.inverse_indices.count = 7, "do not divide among 2 keys");
    ASSERT_BREAKS(e->batch.arrays.stride_per_key_per_rank.count = 0, "lengths has 7 items");
    ASSERT_BREAKS(e->batch.arrays.weights = e->weights, "0 weights for 7 values");
    ASSERT_BREAKS(e->batch.arrays.values.data = NULL, "values has no data");
    ASSERT_BREAKS(e->batch.arrays.key_count = 0, "no keys");
}

static void a_key_that_its_table_cannot_serve_is_refused(void)
{
    ASSERT_BREAKS(e->values[6] = 8, "key \"b\": id 8 at position 3 is out of range");
    ASSERT_BREAKS(e->values[3] = -1, "id -1 at position 0");
    ASSERT_BREAKS(e->values[3] = INT64_MIN, "id -9223372036854775808");
    ASSERT_BREAKS(e->values[3] = (INT64_C(1) << 32) + 1, "id 4294967297");
    ASSERT_BREAKS(e->keys[1] = "c", "key \"b\": is not in the batch");
    ASSERT_BREAKS(e->inverse_keys[0] = "c", "key \"b\": has no inverse indices");

    example *weighted = new_example();
    weighted->batch.arrays.weights = weighted->weights;
    weighted->batch.arrays.weight_count = 7;
    weighted->table.pooling = SB_POOLING_MEAN;
    ASSERT_REFUSED(look_up_b(weighted), "pools by mean");
}

const CU_TestInfo BATCH_TESTS[] = {
    TEST(a_view_matches_keys_by_name_and_marks_unused_bags),
    TEST(inconsistent_arrays_are_refused_with_the_key),
    TEST(a_key_that_its_table_cannot_serve_is_refused),
    CU_TEST_INFO_NULL,
};
