/* The distributed AUC against a count of all pairs, and the other metrics by hand. */
#include "eval/metrics.h"

#include <math.h>

#include "ranks/world.h"

static double auc_over_ranks(const scored *all, int64_t count)
{
    range own = range_share(count, world->rank, world->size);
    double auc = 0;
    MUST(auc_compute(world, all + own.begin, range_size(own), &auc));
    return auc;
}

static double auc_by_pairs(const scored *all, int64_t count)
{
    double won = 0;
    double pairs = 0;
    for (const scored *p = all; p < all + count; p++) {
        for (const scored *n = all; p->weight > 0 && n < all + count; n++) {
            double weight = n->weight < 0 ? -(double)n->weight * p->weight : 0;
            pairs += weight;
            won += weight * ((p->score > n->score) + 0.5 * (p->score == n->score));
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
            all[i].weight = (float)roll(&d, 5) / (roll(&d, 2 * levels) <= level ? 2.0F : -2.0F);
        }
        CU_ASSERT_DOUBLE_EQUAL(auc_over_ranks(all, COUNT), auc_by_pairs(all, COUNT), 1e-12);
    }
}

static void the_two_zeros_tie(void)
{
    CU_ASSERT_EQUAL(auc_over_ranks((scored[]){{0.0F, 1}, {-0.0F, -1}}, 2), 0.5);
}

static void it_is_nan_with_one_label(void)
{
    CU_ASSERT(isnan(auc_over_ranks((scored[]){{1, 1}, {2, 1}}, 2)));
}

/* The probabilities are 3/4, 1/4 and 3/4, and the base rate is one half. */
static void the_metrics_weigh_their_samples(void)
{
    float logits[] = {logf(3), -logf(3), logf(3)};
    float labels[] = {1, 0, 0};
    float weights[] = {4, 3, 1};
    range own = range_share(3, world->rank, world->size);
    predictions p = {.scores = NEW(scored, 3)};
    predictions_add(&p,
                    &(samples){range_size(own), .labels = matrix_rows(matrix_of(labels, 3, 1), own),
                               weights + own.begin},
                    matrix_rows(matrix_of(logits, 3, 1), own), 0);
    sb_metrics m;
    MUST(metrics_compute(world, &p, &m));
    double logloss = (7 * log(4.0 / 3) + log(4)) / 8;
    CU_ASSERT_DOUBLE_EQUAL(m.auc, 3.5 / 4, 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(m.logloss, logloss, 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(m.normalized_entropy, logloss / log(2), 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(m.calibration, 4.5 / 4, 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(m.error_rate, 1.0 / 8, 1e-7);
}

static sb_status metrics_of_one(float logit, float weight)
{
    float label = 0;
    predictions p = {.scores = NEW(scored, 1)};
    sb_metrics m;
    predictions_add(&p,
                    &(samples){.count = 1, .labels = matrix_of(&label, 1, 1), .weights = &weight},
                    matrix_of(&logit, 1, 1), 0);
    return metrics_compute(world, &p, &m);
}

static void there_are_no_metrics_without_weight_or_a_finite_loss(void)
{
    ASSERT_REFUSED(metrics_of_one(1, 0), "have weight 0");
    ASSERT_FAILS(metrics_of_one(is_last_rank() ? INFINITY : 1, 1), SB_ERROR_DIVERGED, "not finite");
}

const CU_TestInfo AUC_TESTS[] = {
    TEST(the_metrics_weigh_their_samples),
    TEST(it_equals_the_share_of_pairs_won_with_few_ties_or_many),
    TEST(the_two_zeros_tie),
    TEST(it_is_nan_with_one_label),
    TEST(there_are_no_metrics_without_weight_or_a_finite_loss),
    CU_TEST_INFO_NULL,
};
