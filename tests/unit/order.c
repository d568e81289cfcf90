/* The order of samples, and the rows held out. */
#include "data/order.h"

#include <math.h>

#include "support/harness.h"

static void an_epoch_visits_every_row_once(void)
{
    const int64_t counts[] = {1, 2, 3, 255, 256, 257, 1000, 262144 + 300};
    for (int i = 0; i < COUNT_OF(counts); i++) {
        sample_order order = order_of_epoch(counts[i], 1, i);
        uint8_t *is_visited = NEW(uint8_t, counts[i]);
        for (int64_t position = 0; position < counts[i]; position++) {
            is_visited[order_row(order, position)] = 1;
        }
        CU_ASSERT_PTR_NULL(memchr(is_visited, 0, (size_t)counts[i]));
    }
}

static int64_t rows_in_common(sample_order a, sample_order b)
{
    int64_t common = 0;
    for (int64_t position = 0; position < a.row_count; position++) {
        common += order_row(a, position) == order_row(b, position);
    }
    return common;
}

static void the_seed_and_the_epoch_each_change_the_order(void)
{
    CU_ASSERT(rows_in_common(order_of_epoch(5000, 1, 0), order_of_epoch(5000, 2, 0)) < 10);
    CU_ASSERT(rows_in_common(order_of_epoch(5000, 1, 0), order_of_epoch(5000, 1, 1)) < 10);
}

static void a_batch_from_a_huge_sorted_file_draws_on_all_of_it(void)
{
    const int64_t row_count = 5000000000;
    int in_tenth[10] = {0};
    for (int64_t position = 0; position < 2000; position++) {
        in_tenth[order_row(order_of_epoch(row_count, 1, 0), 4500000000 + position) * 10 /
                 row_count]++;
    }
    for (int i = 0; i < 10; i++) {
        CU_ASSERT(in_tenth[i] > 120 && in_tenth[i] < 280);
    }
}

static void held_out_rows_are_the_stated_share_with_no_period(void)
{
    enum { ROWS = 20000 };
    const double fractions[] = {0.01, 0.1, 0.25, 0.3, 0.5, 0.9};
    for (int i = 0; i < COUNT_OF(fractions); i++) {
        double held[2] = {0};
        for (int64_t row = 0; row < ROWS; row++) {
            held[row % 2] += order_holds_out(row, fractions[i]);
        }
        CU_ASSERT_DOUBLE_EQUAL(held[0] + held[1], fractions[i] * ROWS, 1);
        CU_ASSERT(fabs(held[0] - held[1]) < 0.25 * (held[0] + held[1]));
    }
}

const CU_TestInfo ORDER_TESTS[] = {
    TEST(an_epoch_visits_every_row_once),
    TEST(the_seed_and_the_epoch_each_change_the_order),
    TEST(a_batch_from_a_huge_sorted_file_draws_on_all_of_it),
    TEST(held_out_rows_are_the_stated_share_with_no_period),
    CU_TEST_INFO_NULL,
};
