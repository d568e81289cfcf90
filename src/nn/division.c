/* Estimates the work of each sample, and cuts a batch by it. */
#include "nn/division.h"

#include "nn/program.h"

/* With less work than this many samples have without attention, a lane's own copy of the gradients
 * would cost more time than the lane saves. */
enum { MIN_LANE_SAMPLES = 16 };

/* Shorter blocks would slow the samples' own products more than they speed up attention. */
enum { MIN_BLOCK_SAMPLES = 32 };

/* In a usual block that is only scored. Each of its pairs keeps one float. */
enum { SCORED_PAIRS = 1 << 19 };

/* A weight's six operations take about a quarter of the time of moving one float. */
enum { WEIGHTS_PER_FLOAT = 4 };

division division_for(dense_load load)
{
    double work = load.input_floats + load.sample_floats + load.weights / WEIGHTS_PER_FLOAT;
    return (division){.least_sample_work = (int64_t)work};
}

/* Adds a key's pairs to the work of their samples, and returns their count. */
static int64_t add_work_of_pairs(division *d, const pass *shared, int64_t feature)
{
    const feature_rows *f = &shared->features[feature];
    int64_t pair_work = (int64_t)shared->graph->key_loads[feature].pair_weights / WEIGHTS_PER_FLOAT;
    int64_t count = 0;
    for (int64_t sample = 0; sample < shared->samples->count; sample++) {
        int64_t length = range_size(rows_of_bag((bag_layout){f->inverse, f->offsets}, sample));
        d->sample_works[sample] += length * pair_work;
        count += length;
    }
    d->work += count * pair_work;
    return count;
}

/* Until a usual block has half of the pairs that can be kept for the way back, or SCORED_PAIRS. */
static void shorten_blocks(pass *shared, int64_t pair_count)
{
    int64_t room = shared->use == FOR_GRADIENTS ? shared->most_kept_pairs / 2 : SCORED_PAIRS;
    int64_t fitting = pair_count > 0 ? room * shared->samples->count / pair_count : INT64_MAX;
    shared->most_block_samples =
        min64(shared->most_block_samples, max64(fitting, MIN_BLOCK_SAMPLES));
}

static sb_status estimate_work(arena *memory, division *d, pass *shared)
{
    const graph *g = shared->graph;
    int64_t sample_count = shared->samples->count;
    SB_TRY(RESERVE_AMPLY(memory, d->sample_works, sample_count));
    for (int64_t sample = 0; sample < sample_count; sample++) {
        d->sample_works[sample] = d->least_sample_work;
    }
    d->work = sample_count * d->least_sample_work;
    for (int64_t i = 0; g->key_loads && i < g->feature_count; i++) {
        if (g->key_loads[i].pair_weights > 0) {
            shorten_blocks(shared, add_work_of_pairs(d, shared, i));
        }
    }
    return SB_OK;
}

/* The lanes get about equal work. Each has a sample, unless the batch has none. */
static void divide_samples(division *d, team threads, int64_t sample_count)
{
    int64_t worthwhile = d->work / max64(threads.grain, MIN_LANE_SAMPLES * d->least_sample_work);
    d->lane_count = max64(min64(min64(worthwhile, sample_count), threads.size), 1);
    int64_t end = 0;
    int64_t divided = 0;
    for (int64_t lane = 0; lane < d->lane_count; lane++) {
        int64_t first = end;
        int64_t most_end = sample_count - (d->lane_count - 1 - lane);
        int64_t most_work = range_share(d->work, lane, d->lane_count).end;
        while (end < most_end && (end == first || divided + d->sample_works[end] <= most_work)) {
            divided += d->sample_works[end++];
        }
        d->lane_samples[lane] = (range){first, end};
    }
}

sb_status divide_batch(arena *memory, team threads, pass *shared, division *d)
{
    SB_TRY(RESERVE(memory, d->lane_samples, threads.size));
    SB_TRY(estimate_work(memory, d, shared));
    divide_samples(d, threads, shared->samples->count);
    return SB_OK;
}
