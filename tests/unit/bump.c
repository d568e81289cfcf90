/* Memory that is taken in rounds. */
#include "base/bump.h"

#include "support/harness.h"

enum { TAKES = 60, LINE_BYTES = 64 };

static bump *new_bump(void)
{
    bump *b = NEW(bump, 1);
    MUST(arena_defer(&test_memory, bump_release, b));
    return b;
}

/* Takes arrays of up to `most` elements, some of them empty, and fills each with its number.
 * Returns whether all lie one after another, in the chunk that the round began with. */
static bool take_round(bump *b, uint64_t seed, int64_t most)
{
    dice d = {.seed = seed};
    int32_t *arrays[TAKES];
    int64_t counts[TAKES];
    MUST(bump_restart(b));
    const char *next = b->chunk;
    bool is_in_one_chunk = true;
    for (int32_t i = 0; i < TAKES; i++) {
        counts[i] = roll(&d, 6) ? roll(&d, most + 1) : 0;
        MUST(BUMP(b, arrays[i], counts[i]));
        CU_ASSERT(arrays[i] && (uintptr_t)arrays[i] % LINE_BYTES == 0);
        for (int64_t k = 0; k < counts[i]; k++) {
            arrays[i][k] = i;
        }
        is_in_one_chunk &= (const char *)arrays[i] == next;
        next = (const char *)arrays[i] + divide_up(counts[i] * 4, LINE_BYTES) * LINE_BYTES;
    }
    int64_t overwritten = 0;
    for (int32_t i = 0; i < TAKES; i++) {
        for (int64_t k = 0; k < counts[i]; k++) {
            overwritten += arrays[i][k] != i;
        }
    }
    CU_ASSERT_EQUAL(overwritten, 0);
    return is_in_one_chunk;
}

static void what_is_taken_is_aligned_and_lasts_to_the_end_of_its_round(void)
{
    const int64_t sizes[] = {0, 3, 9000, 100, 30000, 1};
    bump *b = new_bump();
    for (int round = 0; round < COUNT_OF(sizes); round++) {
        take_round(b, (uint64_t)round, sizes[round]);
    }
    bump_release(b);
    take_round(b, 0, 100);
}

static void a_round_that_is_no_larger_than_an_earlier_one_fits_in_the_same_chunk(void)
{
    bump *b = new_bump();
    CU_ASSERT_FALSE(take_round(b, 1, 5000));
    CU_ASSERT(take_round(b, 1, 5000));
    const bump settled = *b;
    CU_ASSERT(take_round(b, 2, 10));
    CU_ASSERT(take_round(b, 1, 5000));
    CU_ASSERT(b->chunk == settled.chunk && b->capacity == settled.capacity);
    CU_ASSERT(b->capacity < 2 * b->taken);
    CU_ASSERT_FALSE(take_round(b, 3, 20000));
    CU_ASSERT(take_round(b, 3, 20000));
}

static void a_take_that_is_too_large_fails_and_leaves_the_bump_usable(void)
{
    bump *b = new_bump();
    float *huge = NULL;
    take_round(b, 1, 10);
    ASSERT_FAILS(BUMP(b, huge, INT64_C(1) << 58), SB_ERROR_MEMORY, "");
    take_round(b, 1, 10);
}

const CU_TestInfo BUMP_TESTS[] = {
    TEST(what_is_taken_is_aligned_and_lasts_to_the_end_of_its_round),
    TEST(a_round_that_is_no_larger_than_an_earlier_one_fits_in_the_same_chunk),
    TEST(a_take_that_is_too_large_fails_and_leaves_the_bump_usable),
    CU_TEST_INFO_NULL,
};
