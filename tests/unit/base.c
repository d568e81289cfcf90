/* Arenas, statuses, callers' structs, numbers in text, dictionaries and random draws. */
#include <math.h>
#include <stdio.h>

#include "base/dictionary.h"
#include "base/handle.h"
#include "base/random.h"
#include "format/json.h"
#include "support/harness.h"

static void a_buffer_keeps_its_contents_as_it_grows_onto_huge_pages(void)
{
    int64_t *values = NULL;
    bool all_hold = true;
    for (int64_t i = 0; i < 600000; i++) {
        MUST(RESERVE(&test_memory, values, i + 1));
        all_hold &= values[i] == 0 && (uintptr_t)values % 64 == 0;
        values[i] = i;
    }
    for (int64_t i = 0; i < 600000; i++) {
        all_hold &= values[i] == i;
    }
    CU_ASSERT(all_hold);
}

static void an_impossible_size_is_an_error_and_not_a_wrap(void)
{
    double *values = NULL;
    ASSERT_FAILS(RESERVE(&test_memory, values, INT64_MAX / 4), SB_ERROR_MEMORY, "cannot allocate");
    ASSERT_FAILS(RESERVE(&test_memory, values, INT64_C(1) << 55), SB_ERROR_MEMORY, "256.0 PiB");
    CU_ASSERT_PTR_NULL(values);
}

static void callers_with_older_or_newer_structs_are_served(void)
{
    struct {
        size_t struct_size;
        int64_t first, second;
    } longer = {sizeof longer, 1, 0};
    struct {
        size_t struct_size;
        int64_t first;
    } shorter = {sizeof shorter, 7};
    MUST(STRUCT_IMPORT(&shorter, &longer));
    CU_ASSERT_EQUAL(shorter.first, 1);
    longer.second = 2;
    ASSERT_REFUSED(STRUCT_IMPORT(&shorter, &longer), "newer libshardbag");

    shorter.struct_size = sizeof shorter;
    shorter.first = 7;
    MUST(STRUCT_IMPORT(&longer, &shorter));
    CU_ASSERT(longer.first == 7 && longer.second == 0);
    longer.first = 9;
    MUST(STRUCT_EXPORT(&shorter, &longer));
    CU_ASSERT(shorter.first == 9 && shorter.struct_size == sizeof shorter);
    shorter.struct_size = 0;
    ASSERT_REFUSED(STRUCT_IMPORT(&longer, &shorter), "struct_size 0");
}

static void a_message_stays_on_one_line(void)
{
    ASSERT_REFUSED(status_at(REFUSE("a\nb\033"), "file:%d", 3), "file:3: a?b?");
}

static void only_whole_decimal_numbers_are_read(void)
{
    double value = 0;
    CU_ASSERT(span_to_double(span_of("-1.5e2"), '.', &value) && value == -150);
    CU_ASSERT(span_to_double(span_of("+2,25"), ',', &value) && value == 2.25);
    CU_ASSERT(span_to_double(span_of("100000000000000000000"), '.', &value) && value == 1e20);
    const char *const others[] = {"", "-", "nan", "inf", "0x10", "1e999", "1.2.3", "1,5", "3 4"};
    for (int i = 0; i < COUNT_OF(others); i++) {
        CU_ASSERT_FALSE(span_to_double(span_of(others[i]), '.', &value));
    }
    int64_t whole = 0;
    CU_ASSERT(span_to_int64(span_of("9007199254740993.00"), &whole) && whole == 9007199254740993);
    CU_ASSERT_FALSE(span_to_int64(span_of("9223372036854775808"), &whole));
    CU_ASSERT(span_to_int64(span_of("-9223372036854775808"), &whole) && whole == INT64_MIN);
    CU_ASSERT_FALSE(span_to_int64(span_of("-9223372036854775809"), &whole));
    CU_ASSERT_FALSE(span_to_int64(span_of("-.0"), &whole));
    CU_ASSERT_FALSE(span_to_int64(span_of("2.5"), &whole));
}

static void a_dictionary_numbers_words_in_order_of_arrival(void)
{
    dictionary words = {0};
    bool all_hold = true;
    for (int i = 0; i < 2000; i++) {
        char word[16];
        snprintf(word, sizeof word, "w%d", i % 1000);
        all_hold &= dictionary_find(&words, span_of(word)) == (i < 1000 ? -1 : i - 1000);
        int64_t number = 0;
        MUST(dictionary_add(&test_memory, &words, span_of(word), &number));
        all_hold &= number == i % 1000;
    }
    CU_ASSERT(all_hold);
    dictionary_clear(&words);
    CU_ASSERT_EQUAL(dictionary_find(&words, span_of("w1")), -1);
}

/* The values are those published with xxHash and SplitMix64. */
static void the_hash_and_the_generator_are_the_published_ones(void)
{
    CU_ASSERT(hash_span(span_of("")) == UINT64_C(0x2d06800538d394c2));
    CU_ASSERT(random_bits(0, 0) == UINT64_C(0xe220a8397b1dcdaf));
}

static void normal_draws_have_mean_0_and_deviation_1(void)
{
    enum { DRAWS = 40000 };
    double sum = 0;
    double squares = 0;
    for (uint64_t i = 0; i < DRAWS; i++) {
        double value = random_normal(5, i);
        sum += value;
        squares += value * value;
    }
    CU_ASSERT_DOUBLE_EQUAL(sum / DRAWS, 0, 0.02);
    CU_ASSERT_DOUBLE_EQUAL(sqrt(squares / DRAWS), 1, 0.02);
}

static void a_callers_status_keeps_its_code_and_a_copy_of_its_message(void)
{
    char message[] = "100%s of\nthe disk";
    sb_status status = sb_status_create(SB_ERROR_IO, message);
    message[0] = '\0';
    CU_ASSERT_STRING_EQUAL(sb_status_message(status), "100%s of?the disk");
    ASSERT_FAILS(sb_status_at(status, "rank 3"), SB_ERROR_IO, "rank 3: 100%s");
    CU_ASSERT_PTR_NULL(sb_status_create(SB_SUCCESS, "ignored"));
    ASSERT_FAILS(sb_status_create(SB_STOPPED, NULL), SB_STOPPED, "no message");

    status = sb_status_create(SB_ERROR_INPUT, memset(NEW(char, 10001), 'x', 10000));
    CU_ASSERT_EQUAL(strlen(sb_status_message(status)), STATUS_MESSAGE_BYTES - 1);
    sb_status_free(status);
}

static void a_callers_matrix_gets_its_stride_and_must_have_the_shape(void)
{
    float values[10];
    sb_matrix packed = {values, .rows = 2, .columns = 3};
    sb_matrix padded = {values, .rows = 2, .columns = 3, .stride = 5};
    MUST(matrix_import(&packed, 2, 3, "output"));
    MUST(matrix_import(&padded, 2, 3, "output"));
    CU_ASSERT(packed.stride == 3 && padded.stride == 5);
    MUST(matrix_import(&(sb_matrix){.columns = 3}, 0, 3, "output"));

    ASSERT_REFUSED(matrix_import(&packed, 3, 3, "output"),
                   "the output is [2, 3] with stride 3, but must hold [3, 3]");
    ASSERT_REFUSED(matrix_import(&padded, 2, 4, "output"), "must hold [2, 4]");
    ASSERT_REFUSED(matrix_import(&(sb_matrix){values, 2, 3, 2}, 2, 3, "output"), "stride 2");
    ASSERT_REFUSED(matrix_import(&(sb_matrix){values, 2, 3, -3}, 2, 3, "output"), "stride -3");
    ASSERT_REFUSED(matrix_import(&(sb_matrix){NULL, 2, 3, 3}, 2, 3, "gradient"),
                   "the gradient has no data");
}

static void a_document_is_built_with_one_check_at_the_end(void)
{
    json_t *text = json_as_string(json_of_names((const char *[]){"a", "b"}, 2), JSON_COMPACT);
    MUST(json_own(&test_memory, text));
    CU_ASSERT_STRING_EQUAL(json_string_value(text), "[\"a\",\"b\"]");
    json_t *spoilt = json_as_string(json_push(json_array(), NULL), 0);
    ASSERT_FAILS(json_own(&test_memory, json_put(json_object(), "key", spoilt)), SB_ERROR_MEMORY,
                 "JSON document");
}

const CU_TestInfo BASE_TESTS[] = {
    TEST(a_buffer_keeps_its_contents_as_it_grows_onto_huge_pages),
    TEST(an_impossible_size_is_an_error_and_not_a_wrap),
    TEST(callers_with_older_or_newer_structs_are_served),
    TEST(a_message_stays_on_one_line),
    TEST(only_whole_decimal_numbers_are_read),
    TEST(a_dictionary_numbers_words_in_order_of_arrival),
    TEST(the_hash_and_the_generator_are_the_published_ones),
    TEST(normal_draws_have_mean_0_and_deviation_1),
    TEST(a_callers_status_keeps_its_code_and_a_copy_of_its_message),
    TEST(a_callers_matrix_gets_its_stride_and_must_have_the_shape),
    TEST(a_document_is_built_with_one_check_at_the_end),
    CU_TEST_INFO_NULL,
};
