/* Metrics over the ranks, against plain counts of all pairs on one, and against sums by hand. */
#include "eval/metrics.h"

#include <math.h>

#include "data/encode/record.h"
#include "eval/groups.h"
#include "ranks/world.h"

static ranking ranking_over_ranks(scored *all, int64_t count)
{
    range own = range_share(count, world->rank, world->size);
    ranking r;
    MUST(ranking_make(&test_memory, world, all + own.begin, range_size(own), &r));
    return r;
}

static double auc_over_ranks(scored *all, int64_t count)
{
    return pairs_auc(ranking_over_ranks(all, count).all);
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

/* Scores of up to `levels` values, of which the higher are more often positive. A fifth of the
 * weights are 0. */
static scored *roll_scores(dice *d, int64_t levels, int64_t count)
{
    scored *all = NEW(scored, count);
    for (int64_t i = 0; i < count; i++) {
        int64_t level = roll(d, levels);
        all[i].score = (float)(2 * level - levels) / 7;
        all[i].weight = (float)roll(d, 5) / (roll(d, 2 * levels) <= level ? 2.0F : -2.0F);
    }
    return all;
}

static void the_auc_is_the_share_of_pairs_won_with_few_ties_or_many(void)
{
    enum { COUNT = 500 };
    for (int64_t levels = 1; levels <= 100000; levels *= 10) {
        scored *all = roll_scores(&(dice){.seed = (uint64_t)levels}, levels, COUNT);
        CU_ASSERT_DOUBLE_EQUAL(auc_over_ranks(all, COUNT), auc_by_pairs(all, COUNT), 1e-12);
    }
}

/* The scores are the numbers below the count, in a scrambled order, and the odd ones are positive.
 * So of n positives, the k-th beats k of the n negatives. */
static void the_auc_of_more_scores_than_are_sorted_at_once_is_exact(void)
{
    enum { HALF = 100001, COUNT = 2 * HALF, COPRIME_STRIDE = 7919 };
    scored *all = NEW(scored, COUNT);
    for (int64_t i = 0; i < COUNT; i++) {
        int64_t score = i * COPRIME_STRIDE % COUNT;
        all[i] = (scored){(float)score, score % 2 ? 1.0F : -1.0F};
    }
    CU_ASSERT_DOUBLE_EQUAL(auc_over_ranks(all, COUNT), (HALF + 1.0) / (2 * HALF), 1e-13);
}

static void the_two_zeros_tie(void)
{
    CU_ASSERT_EQUAL(auc_over_ranks((scored[]){{0.0F, 1}, {-0.0F, -1}}, 2), 0.5);
}

static void the_auc_is_nan_with_one_label(void)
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
    MUST(metrics_compute(world, &p, &m, &(calibration_curve){0}));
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
    return metrics_compute(world, &p, &m, &(calibration_curve){0});
}

static void there_are_no_metrics_without_weight_or_a_finite_loss(void)
{
    ASSERT_REFUSED(metrics_of_one(1, 0), "have weight 0");
    ASSERT_FAILS(metrics_of_one(is_last_rank() ? INFINITY : 1, 1), SB_ERROR_DIVERGED, "not finite");
}

static void scores_that_are_close_together_are_still_shared_evenly(void)
{
    enum { COUNT = 7000 };
    scored *all = NEW(scored, COUNT);
    for (int i = 0; i < COUNT; i++) {
        all[i] = (scored){1 + (float)i * 0x1p-23F, 1};
    }
    CU_ASSERT((double)ranking_over_ranks(all, COUNT).count < 1.4 * COUNT / world->size);
}

static calibration_curve curve_over_ranks(scored *all, int64_t count)
{
    ranking r = ranking_over_ranks(all, count);
    calibration_curve curve;
    MUST(calibration_compute(world, &r, &curve));
    return curve;
}

/* Sample n has the probability (n + 1) / 100,000. Of each hundred, as many are positive as their
 * bin's number. */
static void calibration_bins_have_equal_weights_though_all_probabilities_are_small(void)
{
    enum { IN_A_BIN = 100, COUNT = IN_A_BIN * CALIBRATION_BINS };
    scored all[COUNT];
    for (int i = 0; i < COUNT; i++) {
        int n = i * 7 % COUNT;
        all[i] =
            (scored){(float)log((n + 1) / (99999.0 - n)), n % IN_A_BIN < n / IN_A_BIN ? 2 : -2};
    }
    calibration_curve curve = curve_over_ranks(all, COUNT);
    CU_ASSERT_EQUAL(curve.count, CALIBRATION_BINS);
    for (int i = 0; i < curve.count; i++) {
        CU_ASSERT_EQUAL(curve.bins[i].weight, 2 * IN_A_BIN);
        CU_ASSERT_DOUBLE_EQUAL(curve.bins[i].predicted, (IN_A_BIN * i + 50.5) / 1e5, 1e-8);
        CU_ASSERT_DOUBLE_EQUAL(curve.bins[i].observed, i / 100.0, 1e-15);
    }
}

static void tied_scores_share_a_bin_and_no_bin_is_empty(void)
{
    float high = logf(3);
    scored all[] = {{high, 3}, {0, -1}, {high, -1}, {0, -2}, {0, 1}, {-9, 0}};
    calibration_curve curve = curve_over_ranks(all, COUNT_OF(all));
    CU_ASSERT_EQUAL(curve.count, 2);
    CU_ASSERT(curve.bins[0].weight == 4 && curve.bins[1].weight == 4);
    CU_ASSERT(curve.bins[0].observed == 0.25 && curve.bins[1].observed == 0.75);
    CU_ASSERT_EQUAL(curve.bins[0].predicted, 0.5);
    CU_ASSERT_DOUBLE_EQUAL(curve.bins[1].predicted, 0.75, 1e-7);
}

static sb_evaluation groups_over_ranks(grouped_scores all, int64_t top)
{
    range own = range_share(all.count, world->rank, world->size);
    grouped_scores share = {all.scores + own.begin, all.groups + own.begin, range_size(own)};
    sb_evaluation e = {.top = top};
    MUST(groups_compute(world, share, 0, &e));
    return e;
}

/* One group, with no sorting: a positive is equally likely at each place among its ties. */
typedef struct plain_group {
    double weight;
    int64_t positives;
    double ndcg;
    double recall;
} plain_group;

static plain_group rank_plainly(const scored *rows, int64_t count, int64_t top)
{
    plain_group g = {0};
    double best_gain = 0;
    for (const scored *row = rows; row < rows + count; row++) {
        g.weight += fabsf(row->weight) / (double)count;
        if (row->weight < 0) {
            continue;
        }
        int64_t higher = 0;
        int64_t tied = 0;
        for (const scored *other = rows; other < rows + count; other++) {
            higher += other->score > row->score;
            tied += other->score == row->score;
        }
        for (int64_t place = higher + 1; place <= min64(higher + tied, top); place++) {
            g.ndcg += log(2) / log((double)place + 1) / (double)tied;
            g.recall += 1 / (double)tied;
        }
        best_gain += ++g.positives <= top ? log(2) / log((double)g.positives + 1) : 0;
    }
    g.ndcg /= best_gain;
    g.recall /= (double)g.positives;
    return g;
}

static int64_t select_group(grouped_scores all, uint64_t group, scored *rows)
{
    int64_t count = 0;
    for (int64_t i = 0; i < all.count; i++) {
        rows[count] = all.scores[i];
        count += all.groups[i] == group && all.scores[i].weight != 0;
    }
    return count;
}

/* The groups' codes are 1 to `group_count`. */
static sb_evaluation groups_plainly(grouped_scores all, uint64_t group_count, int64_t top)
{
    scored *rows = NEW(scored, all.count);
    sb_evaluation e = {0};
    sb_metrics *m = e.labels;
    double weight_with_both = 0;
    double weight_with_positive = 0;
    for (uint64_t group = 1; group <= group_count; group++) {
        int64_t count = select_group(all, group, rows);
        plain_group g = rank_plainly(rows, count, top);
        e.groups += count > 0;
        if (g.positives > 0) {
            m->groups_with_positive++;
            weight_with_positive += g.weight;
            m->ndcg += g.weight * g.ndcg;
            m->recall += g.weight * g.recall;
        }
        if (g.positives > 0 && g.positives < count) {
            m->groups_with_both++;
            weight_with_both += g.weight;
            m->group_auc += g.weight * auc_by_pairs(rows, count);
        }
    }
    m->group_auc /= weight_with_both;
    m->ndcg /= weight_with_positive;
    m->recall /= weight_with_positive;
    return e;
}

static void assert_same_groups(const sb_evaluation *found, const sb_evaluation *expected)
{
    const sb_metrics *a = found->labels;
    const sb_metrics *b = expected->labels;
    CU_ASSERT_EQUAL(found->groups, expected->groups);
    CU_ASSERT_EQUAL(a->groups_with_both, b->groups_with_both);
    CU_ASSERT_EQUAL(a->groups_with_positive, b->groups_with_positive);
    CU_ASSERT_DOUBLE_EQUAL(a->group_auc, b->group_auc, 1e-12);
    CU_ASSERT_DOUBLE_EQUAL(a->ndcg, b->ndcg, 1e-12);
    CU_ASSERT_DOUBLE_EQUAL(a->recall, b->recall, 1e-12);
}

/* One group spans all ranks, and so may its top. Of 300 groups many have one row. */
static void metrics_within_groups_are_exact_for_groups_of_any_size(void)
{
    enum { COUNT = 400 };
    const int64_t group_counts[] = {1, 3, 30, 300};
    const int64_t tops[] = {1, 10, 200};
    uint64_t groups[COUNT];
    dice d = {.seed = 19};
    for (const int64_t *many = group_counts; many < group_counts + COUNT_OF(group_counts); many++) {
        for (int64_t levels = 1; levels <= 10000; levels *= 10) {
            grouped_scores all = {roll_scores(&d, levels, COUNT), groups, COUNT};
            for (int i = 0; i < COUNT; i++) {
                groups[i] = i % 10 == 0 ? NO_KEY : 1 + (uint64_t)roll(&d, *many);
            }
            int64_t top = tops[roll(&d, COUNT_OF(tops))];
            sb_evaluation found = groups_over_ranks(all, top);
            sb_evaluation expected = groups_plainly(all, (uint64_t)*many, top);
            assert_same_groups(&found, &expected);
            CU_ASSERT_EQUAL(found.ungrouped_samples, COUNT / 10);
        }
    }
}

/* In group 1 a negative leads, and a positive ties with a negative for the second place. Group 2
 * is one positive of weight 3, and group 3 has no positive. */
static void a_tie_at_the_cut_counts_by_its_share_and_a_group_by_its_mean_weight(void)
{
    scored scores[] = {{2, 1}, {3, -1}, {2, -1}, {1, 1}, {0, 3}, {5, -1}, {4, -1}};
    uint64_t groups[] = {1, 1, 1, 1, 2, 3, 3};
    sb_evaluation found = groups_over_ranks((grouped_scores){scores, groups, 7}, 2);
    double ndcg = 0.5 / log2(3) / (1 + 1 / log2(3));
    sb_evaluation expected = {.groups = 3,
                              .labels = {{.group_auc = 0.5 / 4,
                                          .ndcg = (ndcg + 3) / 4,
                                          .recall = (0.25 + 3) / 4,
                                          .groups_with_both = 1,
                                          .groups_with_positive = 2}}};
    assert_same_groups(&found, &expected);
}

static void with_no_sample_in_a_group_the_means_are_nan(void)
{
    scored scores[] = {{1, 1}, {0, -1}};
    sb_evaluation e = groups_over_ranks((grouped_scores){scores, (uint64_t[2]){NO_KEY}, 2}, 10);
    CU_ASSERT(e.groups == 0 && e.ungrouped_samples == 2);
    CU_ASSERT(isnan(e.labels->group_auc) && isnan(e.labels->ndcg) && isnan(e.labels->recall));
}

const CU_TestInfo METRIC_TESTS[] = {
    TEST(the_metrics_weigh_their_samples),
    TEST(the_auc_is_the_share_of_pairs_won_with_few_ties_or_many),
    TEST(the_auc_of_more_scores_than_are_sorted_at_once_is_exact),
    TEST(the_two_zeros_tie),
    TEST(the_auc_is_nan_with_one_label),
    TEST(there_are_no_metrics_without_weight_or_a_finite_loss),
    TEST(scores_that_are_close_together_are_still_shared_evenly),
    TEST(calibration_bins_have_equal_weights_though_all_probabilities_are_small),
    TEST(tied_scores_share_a_bin_and_no_bin_is_empty),
    TEST(metrics_within_groups_are_exact_for_groups_of_any_size),
    TEST(a_tie_at_the_cut_counts_by_its_share_and_a_group_by_its_mean_weight),
    TEST(with_no_sample_in_a_group_the_means_are_nan),
    CU_TEST_INFO_NULL,
};
