/* The distributed AUC against a count of all pairs. */
#include "train/auc.h"

#include <math.h>

#include "ranks/world.h"

static double auc_over_ranks(const scored *all, int64_t count)
{
    range own = range_piece(count, world->rank, world->size);
    double auc = 0;
    MUST(auc_compute(world, all + own.begin, range_size(own), &auc));
    return auc;
}

static double auc_by_pairs(const scored *all, int64_t count)
{
    double won = 0;
    double pairs = 0;
    for (const scored *p = all; p < all + count; p++) {
        for (const scored *n = all; p->is_positive && n < all + count; n++) {
            pairs += !n->is_positive;
            won += n->is_positive ? 0 : (p->score > n->score) + 0.5 * (p->score == n->score);
        }
    }
    return won / pairs;
}

static void it_equals_the_share_of_pairs_won_with_few_ties_or_many(void)
{
    enum { COUNT = 500 };
    scored all[COUNT];
    for (int64_t levels = 1; levels <= 100000; levels *= 10) {
        dice d = {.seed = (uint64_t)levels};
        for (int i = 0; i < COUNT; i++) {
            int64_t level = roll(&d, levels);
            all[i].score = (float)(2 * level - levels) / 7;
            all[i].is_positive = roll(&d, 2 * levels) <= level;
        }
        CU_ASSERT_DOUBLE_EQUAL(auc_over_ranks(all, COUNT), auc_by_pairs(all, COUNT), 1e-12);
    }
}

static void the_two_zeros_tie(void)
{
    CU_ASSERT_EQUAL(auc_over_ranks((scored[]){{0.0F, 1}, {-0.0F, 0}}, 2), 0.5);
}

static void it_is_nan_with_one_label(void)
{
    CU_ASSERT(isnan(auc_over_ranks((scored[]){{1, 1}, {2, 1}}, 2)));
}

const CU_TestInfo AUC_TESTS[] = {
    TEST(it_equals_the_share_of_pairs_won_with_few_ties_or_many),
    TEST(the_two_zeros_tie),
    TEST(it_is_nan_with_one_label),
    CU_TEST_INFO_NULL,
};
