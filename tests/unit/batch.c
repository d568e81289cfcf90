/* What a batch shows of itself. */
#include "batch/fit.h"
#include "support/batches.h"

static void a_view_matches_keys_by_name_and_marks_unused_bags(void)
{
    batch_view view = {0};
    MUST(batch_inspect(&test_memory, batch_of(new_example()->arrays), &view));
    const feature_view *a = batch_find_feature(&view, "a");
    const feature_view *b = batch_find_feature(&view, "b");
    CU_ASSERT_EQUAL(view.sample_count, 4);
    CU_ASSERT(a->bag_count == 3 && a->offsets[3] == 3 && a->has_empty_bag);
    CU_ASSERT(a->inverse[0] == 2 && a->used[0] && !a->used[1] && a->used[2]);
    CU_ASSERT(ints_at(b->ids, 0) == 4 && b->offsets[4] == 4 && !b->has_empty_bag);
    CU_ASSERT_PTR_NULL(b->inverse);
    CU_ASSERT_PTR_NULL(batch_find_feature(&view, "c"));
}

static void a_key_is_seen_in_the_callers_own_arrays(void)
{
    example *e = new_example();
    e->arrays.offsets = (sb_ints){e->offsets, 8, SB_INT64};
    e->arrays.weights = e->weights;
    e->arrays.weight_count = 7;
    sb_batch *batch = batch_of(e->arrays);
    sb_key b = {.struct_size = sizeof b};
    MUST(sb_batch_key(batch, "b", &b));
    CU_ASSERT(b.stride == 4 && b.values.count == 4 && b.offsets.count == 5);
    CU_ASSERT(b.values.data == e->values + 3 && b.weights == e->weights + 3);
    CU_ASSERT(b.lengths.data == e->lengths + 3 && b.offsets.data == e->offsets + 3);
    CU_ASSERT(b.inverse_indices.data == e->inverse && b.inverse_indices.count == 4);
    ASSERT_REFUSED(sb_batch_key(batch, "c", &b), "key \"c\": is not in the batch");

    sb_key both[2] = {{.struct_size = sizeof(sb_key)}};
    MUST(sb_batch_keys(batch, both, 2));
    CU_ASSERT(both[0].stride == 3 && both[0].inverse_indices.data == e->inverse + 4);
    CU_ASSERT_STRING_EQUAL(both[1].name, "b");
    ASSERT_REFUSED(sb_batch_keys(batch, both, 1), "the batch has 2 keys");
}

static void stride_is_the_inverses_last_dimension_or_the_largest_of_any_key(void)
{
    example *e = new_example();
    CU_ASSERT_EQUAL(stride_of(batch_of(e->arrays)), 4);
    e->arrays.inverse_indices.count = 2;
    CU_ASSERT_EQUAL(stride_of(batch_of(e->arrays)), 1);
    e->arrays.inverse_indices.count = 0;
    CU_ASSERT_EQUAL(stride_of(batch_of(e->arrays)), 0);
    e->arrays.inverse_key_count = 0;
    CU_ASSERT_EQUAL(stride_of(batch_of(e->arrays)), 4);
}

static void stride_never_goes_stale(void)
{
    example *e = new_example();
    sb_batch *made = NULL;
    CU_ASSERT_EQUAL(stride_of(KEEP(sb_batch_permute(batch_of(e->arrays), e->keys, 1, &made), made)),
                    4);
    CU_ASSERT_EQUAL(stride_of(KEEP(sb_batch_slice(batch_of(e->arrays), 1, 3, &made), made)), 2);

    e->arrays.inverse_indices.count = e->arrays.inverse_key_count = 0;
    sb_batch *without_inverse = batch_of(e->arrays);
    CU_ASSERT_EQUAL(stride_of(without_inverse), 4);
    CU_ASSERT_EQUAL(stride_of(KEEP(sb_batch_permute(without_inverse, e->keys, 1, &made), made)), 3);
    e->strides[0] += 3;
    e->strides[3] -= 3;
    CU_ASSERT_EQUAL(stride_of(without_inverse), 6);
}

static void inverse_keys_default_to_the_keys(void)
{
    example *e = new_example();
    const int64_t in_order_of_keys[] = {2, 0, 0, 2, 3, 2, 1, 0};
    e->arrays.inverse_indices.data = in_order_of_keys;
    e->arrays.inverse_keys = NULL;
    e->arrays.inverse_key_count = 0;
    sb_batch *batch = batch_of(e->arrays);
    CU_ASSERT_EQUAL(stride_of(batch), 4);
    CU_ASSERT(arrays_of(batch).inverse_keys == e->keys && arrays_of(batch).inverse_key_count == 2);
    sb_batch *plain = NULL;
    CU_ASSERT(ints_agree(arrays_of(KEEP(sb_batch_expand(batch, &plain), plain)).values,
                         (sb_ints){(int64_t[]){3, 1, 2, 1, 2, 3, 7, 6, 5, 4}, 10, SB_INT64}));

    int64_t stride = 0;
    e->arrays.inverse_key_count = 2;
    ASSERT_REFUSED(sb_batch_stride(batch_of(e->arrays), &stride), "inverse keys is missing");
    e->arrays.inverse_key_count = 0;
    e->arrays.inverse_indices = (sb_ints){0};
    CU_ASSERT_EQUAL(arrays_of(batch_of(e->arrays)).inverse_key_count, 0);
}

/* A rank with no samples fills in its arrays as the others do. */
static void a_variable_batch_with_no_samples_has_that_default_too(void)
{
    sb_batch_arrays empty = {sizeof empty, (const char *[]){"t"}, 1,
                             .stride_per_key_per_rank = {(int64_t[]){0}, 1, SB_INT64}};
    sb_table table = {sizeof table, "t", .rows = 9, .dim = 4};
    table_set tables;
    batch_view view = {0};
    MUST(table_set_init(&test_memory, &table, 1, NULL, &tables));
    MUST(batch_inspect(&test_memory, batch_of(empty), &view));
    MUST(fit_batch(&view, &tables));
    CU_ASSERT(view.has_inverse && view.sample_count == 0);
}

static void a_count_that_no_array_can_have_is_refused(void)
{
    example *e = new_example();
    int64_t stride = 0;
    e->arrays.values.count = -1;
    ASSERT_REFUSED(sb_batch_stride(batch_of(e->arrays), &stride), "values has -1 items");
    sb_batch *made = NULL;
    ASSERT_REFUSED(sb_batch_join_keys(NULL, 0, &made), "a join needs a part");
    ASSERT_REFUSED(sb_batch_permute(batch_of(new_example()->arrays), e->keys, -1, &made),
                   "its count is negative");
}

static void a_batch_with_no_keys_has_the_stride_that_it_states_and_no_bags(void)
{
    int64_t stride = 0;
    sb_batch_arrays none = {.struct_size = sizeof none};
    CU_ASSERT_EQUAL(stride_of(batch_of(none)), 0);
    none.stride = 3;
    none.offsets = (sb_ints){(int64_t[]){0}, 1, SB_INT64};
    CU_ASSERT_EQUAL(stride_of(batch_of(none)), 3);
    MUST(sb_batch_keys(batch_of(none), NULL, 0));
    ASSERT_REFUSED(sb_batch_key(batch_of(none), "a", &(sb_key){0}), "is not in the batch");
    none.values = none.offsets;
    ASSERT_REFUSED(sb_batch_stride(batch_of(none), &stride), "has bags or values, but no keys");
}

static void a_stated_stride_must_agree_with_the_arrays(void)
{
    int64_t stride = 0;
    example *e = new_example();
    e->arrays.stride = 4;
    CU_ASSERT_EQUAL(stride_of(batch_of(e->arrays)), 4);
    e->arrays.stride = 5;
    ASSERT_REFUSED(sb_batch_stride(batch_of(e->arrays), &stride), "the arrays hold 4 samples");
    e->arrays.stride = -1;
    ASSERT_REFUSED(sb_batch_stride(batch_of(e->arrays), &stride), "must be from 0");
}

const CU_TestInfo BATCH_TESTS[] = {
    TEST(a_view_matches_keys_by_name_and_marks_unused_bags),
    TEST(a_key_is_seen_in_the_callers_own_arrays),
    TEST(stride_is_the_inverses_last_dimension_or_the_largest_of_any_key),
    TEST(stride_never_goes_stale),
    TEST(inverse_keys_default_to_the_keys),
    TEST(a_variable_batch_with_no_samples_has_that_default_too),
    TEST(a_count_that_no_array_can_have_is_refused),
    TEST(a_batch_with_no_keys_has_the_stride_that_it_states_and_no_bags),
    TEST(a_stated_stride_must_agree_with_the_arrays),
    CU_TEST_INFO_NULL,
};
