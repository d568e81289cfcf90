/* Batches written and read back. */
#include "base/draft.h"
#include "batch/file.h"
#include "support/batches.h"
#include "support/random_batch.h"

static bool names_agree(const char *const *a, const char *const *b, int64_t count)
{
    bool agree = true;
    for (int64_t i = 0; i < count; i++) {
        agree &= strcmp(a[i], b[i]) == 0;
    }
    return agree;
}

static void export_and_import_keep_everything_of_a_batch(void)
{
    static const char *const keys[] = {"a", "\"quoted\", \\ and\nbroken", "\xc3\xa9"};
    sb_table table = {sizeof table, "t", INT32_MAX, 1, keys, .feature_count = 3};
    const char *path = test_path("batch.safetensors");
    for (uint64_t seed = 0; seed < 60; seed++) {
        dice d = {.seed = seed};
        sb_batch_arrays given = random_batch(&d, &table, 1, roll(&d, 9));
        sb_batch *batch = NULL;
        MUST(sb_batch_write(batch_of(in_any_form(&d, given)), path, NULL));
        sb_batch_arrays read = arrays_of(KEEP(sb_batch_read(path, &batch), batch));

        CU_ASSERT_FATAL(read.key_count == given.key_count &&
                        read.weight_count == given.weight_count &&
                        read.inverse_key_count == given.inverse_key_count);
        CU_ASSERT(names_agree(read.keys, given.keys, given.key_count));
        CU_ASSERT(names_agree(read.inverse_keys, given.inverse_keys, given.inverse_key_count));
        CU_ASSERT(ints_agree(read.values, given.values) && read.values.type == given.values.type);
        CU_ASSERT(ints_agree(read.lengths, given.lengths));
        CU_ASSERT(ints_agree(read.stride_per_key_per_rank, given.stride_per_key_per_rank));
        CU_ASSERT(ints_agree(read.inverse_indices, given.inverse_indices));
        CU_ASSERT_EQUAL(!read.weights, !given.weights);
        CU_ASSERT(all_close(read.weights, as_doubles(given.weights, given.weight_count),
                            given.weight_count, 0));
    }
}

static void a_rewritten_file_keeps_its_labels_and_metadata_or_stays_as_it_was(void)
{
    const char *path = test_path("part.safetensors");
    sb_batch *batch = batch_of(new_example()->arrays);
    batch_extras extras = {.metadata = json_pack("{s:s}", "day", "Monday")};
    MUST(json_own(&test_memory, extras.metadata));
    batch_extras_add(&extras, float_vector("labels", 4), (float[]){1, 0, 0, 1});
    MUST(batch_write(batch, &extras, path));

    sb_batch_write_options options = {sizeof options, .rest_from = path};
    sb_batch *made = NULL;
    MUST(sb_batch_write(KEEP(sb_batch_expand(batch, &made), made), path, &options));
    ASSERT_REFUSED(sb_batch_write(KEEP(sb_batch_slice(batch, 0, 3, &made), made), path, &options),
                   "\"labels\" has 4 rows, so it cannot go with a batch of stride 3");
    ASSERT_REFUSED(
        sb_batch_write(batch_of(one_id_bags((const char *[]){"\xff"}, 1, NULL, 0)), path, NULL),
        "is not UTF-8");

    MUST(batch_read_extras(&test_memory, path, 4, &extras));
    CU_ASSERT(extras.count == 1 && all_close(extras.data[0], (double[]){1, 0, 0, 1}, 4, 0));
    CU_ASSERT_STRING_EQUAL(json_string_value(json_object_get(extras.metadata, "day")), "Monday");
    CU_ASSERT_PTR_NULL(json_object_get(extras.metadata, "inverse_keys"));
}

/* A file of the key "a", whose other entries cover these 16 bytes. */
static sb_status read_by_hand(const char *entries, sb_batch **batch)
{
    const int32_t data[] = {0, 1, 1, 7};
    const char *header = NULL;
    MUST(arena_print(&test_memory, &header, "{\"__metadata__\":{\"keys\":\"[\\\"a\\\"]\"},%s}",
                     entries));
    int64_t length = (int64_t)strlen(header);
    const span contents[] = {{(char *)&length, 8}, {header, length}, {(char *)data, sizeof data}};
    MUST(file_replace(test_path("hand"), contents, COUNT_OF(contents)));
    return sb_batch_read(test_path("hand"), batch);
}

#define INTS(name, shape, offsets) \
    "\"" name "\":{\"dtype\":\"I32\",\"shape\":" shape ",\"data_offsets\":" offsets "}"

static void a_file_may_give_offsets_instead_of_lengths(void)
{
    sb_batch *batch = NULL;
    KEEP(
        read_by_hand(INTS("offsets", "[3]", "[0,12]") "," INTS("values", "[1]", "[12,16]"), &batch),
        batch);
    CU_ASSERT_EQUAL(stride_of(batch), 2);
}

/* Allocating any of these sizes would fail with SB_ERROR_MEMORY. */
static void a_header_that_claims_a_huge_size_is_refused_without_allocating_it(void)
{
    sb_batch *batch = NULL;
    ASSERT_REFUSED(read_by_hand(INTS("values", "[100000000000000]", "[0,16]"), &batch),
                   "has 16 bytes, which is wrong for shape [100000000000000]");
    ASSERT_REFUSED(read_by_hand(INTS("values", "[100000000000000]", "[0,400000000000000]"), &batch),
                   "claims 400000000000000 bytes of tensors, and it has 16");
    ASSERT_REFUSED(sb_batch_read(write_bytes("long", (int64_t[]){INT64_C(1) << 50, 0}, 16), &batch),
                   "its header claims 1125899906842624 bytes");
    CU_ASSERT_PTR_NULL(batch);
}

static void every_tensor_is_aligned_whatever_the_widths_of_the_arrays(void)
{
    example *e = new_example();
    e->arrays.values = (sb_ints){(int32_t[]){1, 2, 3, 4, 5, 6, 7}, 7, SB_INT32};
    MUST(sb_batch_write(batch_of(e->arrays), test_path("mixed"), NULL));
    tensor_file written;
    tensor lengths;
    MUST(tensor_file_open(&test_memory, test_path("mixed"), &written));
    MUST(tensor_find_ints(&written, "lengths", 1, &lengths));
    CU_ASSERT(lengths.type == TENSOR_I64 && lengths.offset % 8 == 0);
}

#define ONE_BAG INTS("lengths", "[1]", "[0,4]") "," INTS("values", "[0]", "[4,4]") ","

static void strides_need_a_row_for_each_key_and_a_column(void)
{
    sb_batch *batch = NULL;
    ASSERT_REFUSED(read_by_hand(ONE_BAG INTS("stride_per_key_per_rank", "[3,1]", "[4,16]"), &batch),
                   "has shape [3, 1], but needs a row for each of 1 keys");
    ASSERT_REFUSED(read_by_hand(ONE_BAG INTS("stride_per_key_per_rank", "[1,0]",
                                             "[4,4]") "," INTS("labels", "[3]", "[4,16]"),
                                &batch),
                   "needs a column");
}

const CU_TestInfo BATCH_FILE_TESTS[] = {
    TEST(export_and_import_keep_everything_of_a_batch),
    TEST(a_rewritten_file_keeps_its_labels_and_metadata_or_stays_as_it_was),
    TEST(a_file_may_give_offsets_instead_of_lengths),
    TEST(a_header_that_claims_a_huge_size_is_refused_without_allocating_it),
    TEST(every_tensor_is_aligned_whatever_the_widths_of_the_arrays),
    TEST(strides_need_a_row_for_each_key_and_a_column),
    CU_TEST_INFO_NULL,
};
