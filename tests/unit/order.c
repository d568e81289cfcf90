/* The order of samples, and the rows held out. */
#include "data/load/order.h"

#include <math.h>

#include "base/random.h"
#include "data/load/holdout.h"
#include "support/harness.h"

enum { ROW_BYTES = 100 };

static void the_windows_of_an_epoch_cover_every_row_once(void)
{
    const int64_t counts[] = {1, 2, 3, 255, 256, 257, 1000, 262144 + 300};
    range *ranges = NEW(range, MAX_WINDOW_RANGES);
    for (int i = 0; i < COUNT_OF(counts); i++) {
        sample_order order = order_of_epoch(counts[i], ROW_BYTES, 1, i);
        uint8_t *is_visited = NEW(uint8_t, counts[i]);
        for (range window = {0, 0}; window.end < counts[i];) {
            window = order_window(order, window.end);
            int64_t rows = 0;
            for (int64_t k = order_window_rows(order, window, ranges) - 1; k >= 0; k--) {
                memset(is_visited + ranges[k].begin, 1, (size_t)range_size(ranges[k]));
                rows += range_size(ranges[k]);
            }
            CU_ASSERT_EQUAL(rows, range_size(window));
        }
        CU_ASSERT_PTR_NULL(memchr(is_visited, 0, (size_t)counts[i]));
    }
}

static void a_window_of_a_huge_sorted_file_draws_on_all_of_it(void)
{
    const int64_t row_count = 5000000000;
    sample_order order = order_of_epoch(row_count, ROW_BYTES, 1, 0);
    range *ranges = NEW(range, MAX_WINDOW_RANGES);
    int in_tenth[10] = {0};
    for (int64_t k = order_window_rows(order, order_window(order, 4500000000), ranges) - 1; k >= 0;
         k--) {
        in_tenth[ranges[k].begin * 10 / row_count]++;
    }
    for (int i = 0; i < 10; i++) {
        CU_ASSERT(in_tenth[i] > 60 && in_tenth[i] < 150);
    }
}

static void rows_held_by_position_are_the_stated_share_with_no_period(void)
{
    enum { ROWS = 20000 };
    const double fractions[] = {1e-300, 0.01, 0.1, 0.25, 0.3, 0.5, 0.9, 0.99};
    for (const double *f = fractions; f < fractions + COUNT_OF(fractions); f++) {
        holdout h;
        int64_t odd = 0;
        MUST(holdout_init(&test_memory, ROWS, &h));
        holdout_by_position(&h, (held_fractions){.eval = *f});
        for (int64_t row = 1; row < ROWS; row += 2) {
            odd += holdout_split_of(&h, row) == SPLIT_EVAL;
        }
        CU_ASSERT_DOUBLE_EQUAL(h.counts[SPLIT_EVAL], *f * ROWS, 1);
        CU_ASSERT(llabs(2 * odd - h.counts[SPLIT_EVAL]) <= h.counts[SPLIT_EVAL] / 4);
    }
}

static void a_holdout_finds_each_row_of_a_split_by_its_number(void)
{
    const int64_t counts[] = {1, 63, 64, 511, 512, 513, 5000};
    for (const int64_t *count = counts; count < counts + COUNT_OF(counts); count++) {
        holdout h;
        split *splits = NEW(split, *count);
        MUST(holdout_init(&test_memory, *count, &h));
        for (int64_t row = 0; row < *count; row++) {
            bool is_in_gap = row > 1000 && row < 3000;
            splits[row] =
                is_in_gap ? SPLIT_TEST : (split)(random_bits(1, (uint64_t)row) % SPLIT_COUNT);
            holdout_put(&h, row, splits[row]);
        }
        holdout_finish(&h);
        int64_t seen[SPLIT_COUNT] = {0};
        bool all_agree = true;
        for (int64_t row = 0; row < *count; row++) {
            all_agree &= holdout_row(&h, splits[row], seen[splits[row]]++) == row;
        }
        CU_ASSERT(all_agree && memcmp(seen, h.counts, sizeof seen) == 0);
    }
}

const CU_TestInfo ORDER_TESTS[] = {
    TEST(the_windows_of_an_epoch_cover_every_row_once),
    TEST(a_window_of_a_huge_sorted_file_draws_on_all_of_it),
    TEST(rows_held_by_position_are_the_stated_share_with_no_period),
    TEST(a_holdout_finds_each_row_of_a_split_by_its_number),
    CU_TEST_INFO_NULL,
};
