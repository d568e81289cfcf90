/* The safetensors reader and writer, and comparisons with stored values. */
#include <math.h>

#include "format/tensor_slices.h"
#include "support/harness.h"

static const float SIX[] = {1, 2, 3, 4, 5, 6};

static const char *write_by_hand(const char *header)
{
    int64_t length = (int64_t)strlen(header);
    char *bytes = NEW(char, 8 + length + (int64_t)sizeof SIX);
    memcpy(bytes, &length, 8);
    memcpy(bytes + 8, header, (size_t)length); // NOLINT(bugprone-not-null-terminated-result)
    memcpy(bytes + 8 + length, SIX, sizeof SIX);
    return write_bytes("t.safetensors", bytes, 8 + length + (int64_t)sizeof SIX);
}

/* Reads the last two rows of the [3, 2] tensor "t". */
static sb_status read_rows(const char *path, float *values)
{
    tensor wanted = float_matrix("t", 3, 2);
    tensor_slice rows = slice_of_all(0, &wanted, values);
    rows.rows.begin = 1;
    tensor_file from;
    SB_TRY(tensor_file_open(&test_memory, path, &from));
    return slices_read(&(slice_list){&wanted, 1, &rows, .slice_count = 1}, &from, NULL);
}

#define NAMED(name, type, shape, offsets) \
    "\"" name "\":{\"dtype\":\"" type "\",\"shape\":" shape ",\"data_offsets\":" offsets "}"
#define ENTRY(type, shape, offsets) "{" NAMED("t", type, shape, offsets) "}"
#define WHOLE NAMED("t", "F32", "[3,2]", "[0,24]")

static void rows_are_read_from_a_file_with_an_unpadded_header(void)
{
    float values[4];
    MUST(read_rows(write_by_hand(ENTRY("F32", "[3,2]", "[0,24]")), values));
    CU_ASSERT(all_close(values, (double[]){3, 4, 5, 6}, 4, 0));
}

static void a_damaged_header_is_refused_with_its_fault(void)
{
    const char *const cases[][2] = {
        {"{", "not valid JSON"},
        {"[]", "its header is not a JSON object"},
        {"{}", "claims 0 bytes of tensors, and it has 24"},
        {"{\"__metadata__\":{\"note\":\"\\u0000\"}}", "holds a NUL character"},
        {"{" NAMED("t", "F32", "[]", "[0,24]") "}", "two dimensions"},
        {"{\"t\":3}", "needs a dtype"},
        {"{" WHOLE "," NAMED("u", "F32", "[0]", "[24,24]") "}", "tensor \"u\" has no place"},
        {"{" WHOLE "," NAMED("u", "F32", "[1]", "[20,24]") "}", "overlap or leave a gap"},
        {"{" WHOLE ",\"__metadata__\":{\"format_version\":2}}", "must map names to strings"},
        {ENTRY("F64", "[3,1]", "[0,24]"), "has type F64"},
        {ENTRY("F32", "[6]", "[0,24]"), "two dimensions"},
        {ENTRY("F32", "[-3,-2]", "[0,24]"), "two dimensions"},
        {ENTRY("F32", "[2,3]", "[0,24]"), "has shape [2, 3]"},
        {ENTRY("F32", "[2,2]", "[0,24]"), "wrong for shape"},
        {ENTRY("F32", "[3,2]", "[0,20]"), "claims 20 bytes of tensors, and it has 24"},
        {ENTRY("F32", "[3,2]", "[8,32]"), "leave a gap at byte 0"},
        {ENTRY("F32", "[4611686018427387904,4]", "[0,24]"), "wrong for shape"},
        {"{\"__metadata__\":{\"format_version\":\"2\"}}", "upgrade"},
    };
    float values[4];
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_REFUSED(read_rows(write_by_hand(cases[i][0]), values), cases[i][1]);
    }
    ASSERT_REFUSED(read_rows(write_text("text", "a text file, not tensors"), values), "claims");
    ASSERT_REFUSED(read_rows(write_text("short", "abc"), values), "cut off");
}

static void two_writers_fill_one_versioned_file(void)
{
    float values[6];
    memcpy(values, SIX, sizeof SIX);
    tensor written = float_matrix("t", 3, 2);
    tensor_slice top = {0, TENSOR_F32, {0, 2}, {0, 2}, .data = values};
    tensor_slice bottom = {0, TENSOR_F32, {2, 3}, {0, 2}, .data = values + 4};
    const char *path = test_path("t.safetensors");
    MUST(slices_write(&(slice_list){&written, 1, &bottom, .slice_count = 1}, path));
    slice_list second = {&written, 1, &top, .slice_count = 1};
    file *started = NULL;
    MUST(file_open(&test_memory, path, FILE_UPDATE, &started));
    MUST(slices_write_into(&second, started));

    tensor_file opened;
    MUST(tensor_file_open(&test_memory, path, &opened));
    CU_ASSERT_STRING_EQUAL(tensor_file_metadata(&opened, "format_version"), "1");
    CU_ASSERT(opened.data_offset % 8 == 0 && opened.file->bytes == opened.data_offset + 24);
    MUST(read_rows(path, values));
    CU_ASSERT(all_close(values, (double[]){3, 4, 5, 6}, 4, 0));
}

static void a_comparison_counts_values_past_the_tolerance_and_nans(void)
{
    float values[] = {1.00019F, 2, 3, 4.00051F, NAN, 6};
    tensor stored = float_matrix("t", 3, 2);
    tensor_slice all = slice_of_all(0, &stored, values);
    comparison outcome = {0};
    MUST(slices_compare(&(slice_list){&stored, 1, &all, .slice_count = 1},
                        write_by_hand(ENTRY("F32", "[3,2]", "[0,24]")), &outcome));
    CU_ASSERT(outcome.checked == 6 && outcome.differing == 2);
    ASSERT_FAILS(outcome.first_difference, SB_ERROR_MISMATCH, "row 1, column 1: expected 4,");
}

static void a_type_that_only_the_format_has_is_refused_with_the_one_to_use(void)
{
    tensor_file opened;
    tensor found;
    MUST(tensor_file_open(&test_memory, write_by_hand(ENTRY("F16", "[3,4]", "[0,24]")), &opened));
    ASSERT_REFUSED(tensor_find_any(&opened, "t", &found), "has type F16; save it as F32");
    ASSERT_REFUSED(tensor_find_ints(&opened, "t", 2, &found), "save it as I32 or I64");
    ASSERT_REFUSED(tensor_find_any(&opened, "u", &found), "has no tensor \"u\"");
}

static void an_aligned_layout_puts_wider_types_first_and_leaves_no_gaps(void)
{
    tensor list[] = {{"bytes", TENSOR_U8, 1, .rows = 3, .columns = 1},
                     {"halves", TENSOR_BF16, 1, .rows = 1, .columns = 1},
                     float_vector("floats", 1),
                     float_matrix("empty", 0, 5),
                     {"ids", TENSOR_I64, 1, .rows = 1, .columns = 1}};
    const int64_t offsets[] = {14, 12, 8, 12, 0};
    span header;
    MUST(tensor_lay_out_aligned(&test_memory, list, COUNT_OF(list), NULL, &header));
    CU_ASSERT(header.length % 8 == 0 && header.data[8] == '{');
    for (int i = 0; i < COUNT_OF(list); i++) {
        CU_ASSERT_EQUAL(list[i].offset - header.length, offsets[i]);
    }
}

static void no_layout_uses_a_name_twice(void)
{
    tensor list[] = {float_vector("t", 1), float_vector("t", 2), float_vector("__metadata__", 1)};
    span header;
    ASSERT_REFUSED(tensor_lay_out(&test_memory, list, 2, NULL, &header), "the name \"t\"");
    ASSERT_REFUSED(tensor_lay_out(&test_memory, list + 1, 2, NULL, &header), "\"__metadata__\"");
}

const CU_TestInfo SAFETENSORS_TESTS[] = {
    TEST(rows_are_read_from_a_file_with_an_unpadded_header),
    TEST(a_damaged_header_is_refused_with_its_fault),
    TEST(two_writers_fill_one_versioned_file),
    TEST(a_comparison_counts_values_past_the_tolerance_and_nans),
    TEST(a_type_that_only_the_format_has_is_refused_with_the_one_to_use),
    TEST(an_aligned_layout_puts_wider_types_first_and_leaves_no_gaps),
    TEST(no_layout_uses_a_name_twice),
    CU_TEST_INFO_NULL,
};
