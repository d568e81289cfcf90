/* Metrics over the ranks, against plain counts of all pairs on one, and against sums by hand. */
#include "eval/metrics.h"

#include <math.h>

#include "data/encode/record.h"
#include "eval/groups.h"
#include "job/metrics.h"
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

/* Each sample is a positive and a negative, which share its weight. */
static double auc_by_pairs(const scored *all, int64_t count)
{
    double won = 0;
    double pairs = 0;
    for (const scored *p = all; p < all + count; p++) {
        for (const scored *n = all; n < all + count; n++) {
            double weight = (double)p->weight * p->label * n->weight * (1.0 - n->label);
            weight = isnan(weight) ? 0 : weight;
            pairs += weight;
            won += weight * ((p->score > n->score) + 0.5 * (p->score == n->score));
        }
    }
    return won / pairs;
}

static const sb_label_kind KINDS[] = {SB_LABEL_YES_OR_NO, SB_LABEL_PROBABILITY, SB_LABEL_AMOUNT};

/* Scores of up to `levels` values, of which the higher have higher labels. A fifth of the weights
 * are 0, a sixth of the labels are missing, and some amounts are below 0. */
static scored *roll_scores(dice *d, sb_label_kind kind, int64_t levels, int64_t count)
{
    scored *all = NEW(scored, count);
    for (scored *s = all; s < all + count; s++) {
        int64_t level = roll(d, levels);
        float is_high = roll(d, 2 * levels) <= level ? 1 : 0;
        float noise = (float)roll(d, 4);
        const float labels[] = {is_high, (is_high + noise) / 4, 3 * is_high + noise - 1};
        s->score = (float)(2 * level - levels) / (float)levels;
        s->label = roll(d, 6) ? labels[kind] : NAN;
        s->weight = (float)roll(d, 5) / 2;
    }
    return all;
}

static void the_auc_is_the_share_of_pairs_won_with_few_ties_or_many(void)
{
    enum { COUNT = 500 };
    for (int64_t levels = 1; levels <= 100000; levels *= 10) {
        for (sb_label_kind kind = SB_LABEL_YES_OR_NO; kind <= SB_LABEL_PROBABILITY; kind++) {
            scored *all = roll_scores(&(dice){.seed = (uint64_t)levels}, kind, levels, COUNT);
            CU_ASSERT_DOUBLE_EQUAL(auc_over_ranks(all, COUNT), auc_by_pairs(all, COUNT), 1e-12);
        }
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
        all[i] = (scored){(float)score, (float)(score % 2), 1};
    }
    CU_ASSERT_DOUBLE_EQUAL(auc_over_ranks(all, COUNT), (HALF + 1.0) / (2 * HALF), 1e-13);
}

static void the_two_zeros_tie(void)
{
    CU_ASSERT_EQUAL(auc_over_ranks((scored[]){{0.0F, 1, 1}, {-0.0F, 0, 1}}, 2), 0.5);
}

static void the_auc_is_nan_with_one_label(void)
{
    CU_ASSERT(isnan(auc_over_ranks((scored[]){{1, 1, 1}, {2, 1, 1}}, 2)));
}

typedef struct measured {
    sb_evaluation e;
    label_details details;
} measured;

static sb_status measure_over_ranks(loss_kind loss, scored *all, int64_t count, measured *found)
{
    range own = range_share(count, world->rank, world->size);
    predictions p = {loss, all + own.begin, range_size(own)};
    return metrics_compute(world, &p, 0, &found->e, &found->details);
}

static const measured *measured_of(loss_kind loss, scored *all, int64_t count)
{
    measured *found = NEW(measured, 1);
    MUST(measure_over_ranks(loss, all, count, found));
    return found;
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
    sb_evaluation e = {0};
    MUST(metrics_compute(world, &p, 0, &e, NEW(label_details, 1)));
    sb_metrics m = e.labels[0];
    CU_ASSERT(e.kinds[0] == SB_LABEL_YES_OR_NO && isnan(m.rmse) && isnan(m.mae));
    double logloss = (7 * log(4.0 / 3) + log(4)) / 8;
    CU_ASSERT_DOUBLE_EQUAL(m.auc, 3.5 / 4, 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(m.logloss, logloss, 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(m.normalized_entropy, logloss / log(2), 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(m.calibration, 4.5 / 4, 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(m.error_rate, 1.0 / 8, 1e-7);
}

/* Three rows and many ranks, so that some have no row, and one has no labelled row. */
static void an_amount_has_errors_in_its_unit_and_no_auc(void)
{
    scored squared[] = {{4, 1, 1}, {7, NAN, 9}, {2, 3, 3}};
    scored poisson[] = {{logf(4), 1, 1}, {7, NAN, 9}, {logf(2), 3, 3}};
    const measured *both[] = {measured_of(LOSS_SQUARED, squared, 3),
                              measured_of(LOSS_POISSON, poisson, 3)};
    for (int i = 0; i < COUNT_OF(both); i++) {
        const sb_metrics *m = both[i]->e.labels;
        const sb_label_stats *stats = both[i]->details.stats;
        const calibration_curve *curve = both[i]->details.curves;
        CU_ASSERT_EQUAL(both[i]->e.kinds[0], SB_LABEL_AMOUNT);
        CU_ASSERT_DOUBLE_EQUAL(m->rmse, sqrt((9.0 + 3) / 4), 1e-6);
        CU_ASSERT_DOUBLE_EQUAL(m->mae, (3.0 + 3) / 4, 1e-6);
        CU_ASSERT_DOUBLE_EQUAL(m->calibration, 1, 1e-6);
        CU_ASSERT(isnan(m->auc) && isnan(m->logloss) && isnan(m->normalized_entropy) &&
                  isnan(m->error_rate));
        CU_ASSERT(stats->samples == 2 && stats->mean == 2.5);
        CU_ASSERT_DOUBLE_EQUAL(stats->baseline_rmse, sqrt((2.25 + 0.75) / 4), 1e-12);
        CU_ASSERT(curve->count == 2 && curve->bins[0].observed == 3 && curve->bins[1].weight == 1);
        CU_ASSERT_DOUBLE_EQUAL(curve->bins[1].predicted, 4, 1e-6);
    }
}

static void the_baseline_of_large_amounts_keeps_their_small_spread(void)
{
    enum { COUNT = 1000 };
    scored all[COUNT];
    for (int i = 0; i < COUNT; i++) {
        all[i] = (scored){0, i % 2 ? 16000001.0F : 15999999.0F, 0.1F};
    }
    CU_ASSERT_DOUBLE_EQUAL(measured_of(LOSS_SQUARED, all, COUNT)->details.stats->baseline_rmse, 1,
                           1e-9);
}

/* The predictions are 3/4 and 1/4. */
static void a_probability_is_partly_positive_and_partly_negative(void)
{
    scored all[] = {{logf(3), 0.5F, 2}, {-logf(3), 0.25F, 4}, {0, NAN, 1}};
    scored split[] = {{logf(3), 1, 1}, {logf(3), 0, 1}, {-logf(3), 1, 1}, {-logf(3), 0, 3}};
    const sb_evaluation *found = &measured_of(LOSS_LOGISTIC, all, COUNT_OF(all))->e;
    const sb_metrics *wanted = measured_of(LOSS_LOGISTIC, split, COUNT_OF(split))->e.labels;
    CU_ASSERT_EQUAL(found->kinds[0], SB_LABEL_PROBABILITY);
    for (const metric *m = METRICS; m->name; m++) {
        if (metric_suits(m, SB_LABEL_YES_OR_NO) && !m->is_within_groups) {
            CU_ASSERT_DOUBLE_EQUAL(metric_get(m, found->labels), metric_get(m, wanted), 1e-12);
        }
    }
    CU_ASSERT_DOUBLE_EQUAL(found->labels->rmse, sqrt(2.0 / 16 / 6), 1e-7);
    CU_ASSERT_DOUBLE_EQUAL(found->labels->mae, 2.0 / 4 / 6, 1e-7);
}

static void a_label_that_no_weighted_sample_has_has_no_metrics(void)
{
    scored all[] = {{1, NAN, 1}, {2, NAN, 1}, {3, 1, 0}};
    for (loss_kind loss = LOSS_LOGISTIC; loss <= LOSS_POISSON; loss++) {
        const measured *found = measured_of(loss, all, COUNT_OF(all));
        for (const metric *m = METRICS; m->name; m++) {
            CU_ASSERT(isnan(metric_get(m, found->e.labels)));
        }
        CU_ASSERT(found->details.stats->samples == 1 && isnan(found->details.stats->mean));
        CU_ASSERT_EQUAL(found->details.curves->count, 0);
    }
}

static sb_status metrics_of_one(scored last)
{
    return measure_over_ranks(LOSS_LOGISTIC, &last, 1, NEW(measured, 1));
}

static void there_are_no_metrics_without_weight_or_a_finite_loss(void)
{
    ASSERT_REFUSED(metrics_of_one((scored){1, 0, 0}), "have weight 0");
    ASSERT_FAILS(metrics_of_one((scored){INFINITY, 0, 1}), SB_ERROR_DIVERGED, "not finite");
    ASSERT_FAILS(metrics_of_one((scored){NAN, NAN, 1}), SB_ERROR_DIVERGED, "not finite");
}

static void scores_that_are_close_together_are_still_shared_evenly(void)
{
    enum { COUNT = 7000 };
    scored *all = NEW(scored, COUNT);
    for (int i = 0; i < COUNT; i++) {
        all[i] = (scored){1 + (float)i * 0x1p-23F, 1, 1};
    }
    CU_ASSERT((double)ranking_over_ranks(all, COUNT).count < 1.4 * COUNT / world->size);
}

static calibration_curve curve_over_ranks(scored *all, int64_t count)
{
    ranking r = ranking_over_ranks(all, count);
    calibration_curve curve;
    MUST(calibration_compute(world, &r, LOSS_LOGISTIC, &curve));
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
            (scored){(float)log((n + 1) / (99999.0 - n)), n % IN_A_BIN < n / IN_A_BIN ? 1 : 0, 2};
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
    scored all[] = {{high, 1, 3}, {0, 0, 1}, {high, 0, 1}, {0, 0, 2}, {0, 1, 1}, {-9, 1, 0}};
    calibration_curve curve = curve_over_ranks(all, COUNT_OF(all));
    CU_ASSERT_EQUAL(curve.count, 2);
    CU_ASSERT(curve.bins[0].weight == 4 && curve.bins[1].weight == 4);
    CU_ASSERT(curve.bins[0].observed == 0.25 && curve.bins[1].observed == 0.75);
    CU_ASSERT_EQUAL(curve.bins[0].predicted, 0.5);
    CU_ASSERT_DOUBLE_EQUAL(curve.bins[1].predicted, 0.75, 1e-7);
}

static sb_evaluation groups_over_ranks(grouped_scores all, sb_label_kind kind, int64_t top)
{
    range own = range_share(all.count, world->rank, world->size);
    grouped_scores share = {all.scores + own.begin, all.groups + own.begin, range_size(own)};
    sb_evaluation e = {.top = top, .kinds = {(uint8_t)kind}};
    MUST(groups_compute(world, share, 0, &e));
    return e;
}

/* One group, with no sorting: a row is equally likely at each place among its ties. */
typedef struct plain_group {
    double weight;
    double total; /* of the labels above 0 */
    bool labels_differ;
    double hits;
    double gain;
} plain_group;

static plain_group rank_plainly(const scored *rows, int64_t count, int64_t top)
{
    plain_group g = {0};
    for (const scored *row = rows; row < rows + count; row++) {
        int64_t higher = 0;
        int64_t tied = 0;
        for (const scored *other = rows; other < rows + count; other++) {
            higher += other->score > row->score;
            tied += other->score == row->score;
        }
        for (int64_t place = higher + 1; place <= min64(higher + tied, top); place++) {
            g.gain += row->label * log(2) / log((double)place + 1) / (double)tied;
            g.hits += row->label / (double)tied;
        }
        g.weight += row->weight / (double)count;
        g.total += row->label;
        g.labels_differ |= row->label != rows->label;
    }
    return g;
}

static double best_gain_of(const scored *rows, int64_t count, int64_t top)
{
    scored *best = NEW(scored, count);
    for (int64_t i = 0; i < count; i++) {
        best[i] = (scored){rows[i].label, rows[i].label, 1};
    }
    return rank_plainly(best, count, top).gain;
}

/* Gives the number of its labelled rows, or -1 if it has no rows at all. */
static int64_t select_group(grouped_scores all, uint64_t group, scored *rows)
{
    int64_t count = 0;
    bool exists = false;
    for (int64_t i = 0; i < all.count; i++) {
        scored s = all.scores[i];
        bool is_member = all.groups[i] == group && s.weight != 0;
        rows[count] = (scored){s.score, s.label < 0 ? 0 : s.label, s.weight};
        count += is_member && !isnan(s.label);
        exists |= is_member;
    }
    return exists ? count : -1;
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
        e.groups += count >= 0;
        if (g.total > 0) {
            m->groups_with_positive++;
            weight_with_positive += g.weight;
            m->ndcg += g.weight * g.gain / best_gain_of(rows, count, top);
            m->recall += g.weight * g.hits / g.total;
        }
        if (g.labels_differ) {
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
    CU_ASSERT(found->kinds[0] == SB_LABEL_AMOUNT ? isnan(a->group_auc)
                                                 : fabs(a->group_auc - b->group_auc) < 1e-12);
    CU_ASSERT(fabs(a->ndcg - b->ndcg) < 1e-12 && fabs(a->recall - b->recall) < 1e-12);
}

/* One group spans all ranks, and so may its top. Of 300 groups many have one row. */
static void metrics_within_groups_are_exact_for_any_size_and_any_kind_of_label(void)
{
    enum { COUNT = 400 };
    const int64_t group_counts[] = {1, 3, 30, 300};
    const int64_t level_counts[] = {1, 10, 10000};
    const int64_t tops[] = {1, 10, 200};
    uint64_t groups[COUNT];
    dice d = {.seed = 19};
    for (const int64_t *many = group_counts; many < group_counts + COUNT_OF(group_counts); many++) {
        for (int round = 0; round < 9; round++) {
            sb_label_kind kind = KINDS[round % 3];
            grouped_scores all = {roll_scores(&d, kind, level_counts[round / 3], COUNT), groups,
                                  COUNT};
            for (int i = 0; i < COUNT; i++) {
                groups[i] = i % 10 == 0 ? NO_KEY : 1 + (uint64_t)roll(&d, *many);
            }
            int64_t top = tops[roll(&d, COUNT_OF(tops))];
            sb_evaluation found = groups_over_ranks(all, kind, top);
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
    scored scores[] = {{2, 1, 1}, {3, 0, 1}, {2, 0, 1}, {1, 1, 1}, {0, 1, 3}, {5, 0, 1}, {4, 0, 1}};
    uint64_t groups[] = {1, 1, 1, 1, 2, 3, 3};
    sb_evaluation found =
        groups_over_ranks((grouped_scores){scores, groups, 7}, SB_LABEL_YES_OR_NO, 2);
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
    scored scores[] = {{1, 1, 1}, {0, 0, 1}};
    sb_evaluation e = groups_over_ranks((grouped_scores){scores, (uint64_t[2]){NO_KEY}, 2},
                                        SB_LABEL_YES_OR_NO, 10);
    CU_ASSERT(e.groups == 0 && e.ungrouped_samples == 2);
    CU_ASSERT(isnan(e.labels->group_auc) && isnan(e.labels->ndcg) && isnan(e.labels->recall));
}

const CU_TestInfo METRIC_TESTS[] = {
    TEST(the_metrics_weigh_their_samples),
    TEST(an_amount_has_errors_in_its_unit_and_no_auc),
    TEST(the_baseline_of_large_amounts_keeps_their_small_spread),
    TEST(a_probability_is_partly_positive_and_partly_negative),
    TEST(a_label_that_no_weighted_sample_has_has_no_metrics),
    TEST(the_auc_is_the_share_of_pairs_won_with_few_ties_or_many),
    TEST(the_auc_of_more_scores_than_are_sorted_at_once_is_exact),
    TEST(the_two_zeros_tie),
    TEST(the_auc_is_nan_with_one_label),
    TEST(there_are_no_metrics_without_weight_or_a_finite_loss),
    TEST(scores_that_are_close_together_are_still_shared_evenly),
    TEST(calibration_bins_have_equal_weights_though_all_probabilities_are_small),
    TEST(tied_scores_share_a_bin_and_no_bin_is_empty),
    TEST(metrics_within_groups_are_exact_for_any_size_and_any_kind_of_label),
    TEST(a_tie_at_the_cut_counts_by_its_share_and_a_group_by_its_mean_weight),
    TEST(with_no_sample_in_a_group_the_means_are_nan),
    CU_TEST_INFO_NULL,
};
