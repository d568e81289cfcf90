/* The order of samples, and the rows held out. */
#include "data/order.h"

#include <math.h>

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

static void held_out_rows_are_the_stated_share_with_no_period(void)
{
    enum { ROWS = 20000 };
    const double fractions[] = {0, 1e-300, 0.01, 0.1, 0.25, 0.3, 0.5, 0.9, 0.99};
    for (const double *f = fractions; f < fractions + COUNT_OF(fractions); f++) {
        int64_t held = 0;
        int64_t odd = 0;
        bool all_agree = true;
        for (int64_t row = 0; row < ROWS; row++) {
            bool is_held = order_held_row(held, *f) == row;
            all_agree &= order_held_before(row, *f) == held &&
                         is_held != (order_kept_row(row - held, *f) == row);
            odd += is_held && row % 2;
            held += is_held;
        }
        CU_ASSERT(all_agree);
        CU_ASSERT_DOUBLE_EQUAL(held, *f * ROWS, 1);
        CU_ASSERT(llabs(2 * odd - held) <= held / 4);
    }
}

const CU_TestInfo ORDER_TESTS[] = {
    TEST(the_windows_of_an_epoch_cover_every_row_once),
    TEST(a_window_of_a_huge_sorted_file_draws_on_all_of_it),
    TEST(held_out_rows_are_the_stated_share_with_no_period),
    CU_TEST_INFO_NULL,
};
