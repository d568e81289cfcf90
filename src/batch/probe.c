/* Samples a feature's bags and estimates its repeats. Every bag is drawn with the same probability,
 * so two equal bags are as likely to meet whether they are neighbours or far apart. If every bag
 * occurs twice, 4 sqrt(n) draws find eight pairs, whatever n is. */
#include "batch/probe.h"

#include "base/random.h"

enum { DRAWS_PER_ROOT = 4 };

static double draw_probability(int64_t bag_count)
{
    return fmin(1, DRAWS_PER_ROOT / sqrt((double)max64(bag_count, 1)));
}

/* Skips ahead by geometric steps. */
static void draw_bags(int64_t bag_count, probe_scratch *scratch)
{
    if (scratch->bag_count == bag_count) {
        return;
    }
    double step_scale = 1 / log1p(-draw_probability(bag_count));
    int64_t count = 0;
    for (int64_t bag = 0;; bag++) {
        bag += (int64_t)(log1p(-random_unit(0, (uint64_t)count)) * step_scale);
        if (bag >= bag_count) {
            break;
        }
        scratch->drawn[count++] = (uint32_t)bag;
    }
    scratch->bag_count = bag_count;
    scratch->drawn_count = count;
}

/* Counts how often each distinct bag was drawn. */
static void count_draws(const excerpt *distinct, uint32_t *draws)
{
    memset(draws, 0, (size_t)distinct->bag_count * sizeof *draws);
    for (int64_t i = 0; i < distinct->sample_count; i++) {
        draws[distinct->inverse[i]]++;
    }
}

/* Repeats = all bags - distinct bags that were drawn - distinct bags that were missed. Chao's
 * estimator gives the missed ones from the counts of those drawn once and twice. They are taken to
 * be as long as the bags drawn once. */
static probe_result estimate(const excerpt *distinct, const uint32_t *draws, double drawn_fraction)
{
    probe_result found = {0};
    double once = 0;
    double twice = 0;
    double ids_drawn_once = 0;
    for (int64_t i = 0; i < distinct->bag_count; i++) {
        double length = feature_bag_length(distinct->feature, distinct->bags[i]);
        double repeats = draws[i] / drawn_fraction - 1;
        found.repeated_bags += repeats;
        found.repeated_ids += repeats * length;
        once += draws[i] == 1;
        twice += draws[i] == 2;
        ids_drawn_once += draws[i] == 1 ? length : 0;
    }
    double undrawn = 1 - drawn_fraction;
    double missed_for_each =
        once > 0 ? once * undrawn / (2 * twice * undrawn + once * drawn_fraction) : 0;
    found.repeated_bags -= missed_for_each * once;
    found.repeated_ids -= missed_for_each * ids_drawn_once;
    return found;
}

sb_status probe_reserve(arena *memory, int64_t bag_count, probe_scratch *scratch)
{
    SB_TRY(RESERVE(memory, scratch->drawn, bag_count));
    SB_TRY(RESERVE(memory, scratch->filled, bag_count));
    return distinct_reserve(memory, &(excerpt){.bag_count = bag_count, .sample_count = bag_count},
                            &scratch->index, &scratch->distinct);
}

probe_result probe_feature(probe_scratch *scratch, const feature_view *feature)
{
    draw_bags(feature->bag_count, scratch);
    int64_t count = 0;
    for (int64_t i = 0; i < scratch->drawn_count; i++) {
        scratch->filled[count] = scratch->drawn[i];
        count += !feature->has_empty_bag || feature_bag_length(feature, scratch->drawn[i]) > 0;
    }
    double drawn_fraction = (double)scratch->drawn_count / (double)feature->bag_count;
    probe_result found = {0};
    if (count > 0) {
        excerpt distinct = {feature, scratch->filled, count, NULL, count};
        distinct_bags(scratch->index, scratch->distinct, &distinct);
        count_draws(&distinct, scratch->filled);
        found = estimate(&distinct, scratch->filled, drawn_fraction);
    }
    int64_t drawn_empty = scratch->drawn_count - count;
    found.empty_bags = drawn_empty > 0 ? (double)drawn_empty / drawn_fraction : 0;
    return found;
}
