/* Computes the AUC with a sample sort. Each rank takes a range of scores, chosen from their
 * histogram, and counts the pairs within it. Pairs across ranks need only each rank's total weight
 * of negatives. */
#include "eval/auc.h"

#include <math.h>
#include <stdlib.h>

#include "base/numbers.h"
#include "comm/exchange.h"

enum { BIN_BITS = 16, BINS = 1 << BIN_BITS, SCORED_WORDS = sizeof(scored) / sizeof(uint32_t) };

typedef struct sorter {
    arena *memory;
    sb_context *context;
    const scored *mine;
    int64_t count;
    int64_t *owners;   /* the rank of each bin; before that, the bin's size */
    double *negatives; /* the weight of the negatives on each rank */
    exchange sizes;
    exchange scores;
    scored *taken; /* the scores of this rank's range */
    int64_t taken_count;
} sorter;

/* The top bits of a float, mapped so that they are in the floats' order. Adding 0 turns -0 into
 * 0. */
static uint32_t bin_of(float score)
{
    float normal = score + 0.0F;
    uint32_t bits = 0;
    memcpy(&bits, &normal, sizeof bits);
    return (bits >> 31 ? ~bits : bits | 1U << 31) >> (32 - BIN_BITS);
}

static int owner_of(const sorter *s, scored item)
{
    return (int)s->owners[bin_of(item.score)];
}

static sb_status prepare(sorter *s)
{
    SB_TRY(RESERVE(s->memory, s->owners, BINS));
    SB_TRY(RESERVE(s->memory, s->negatives, s->context->size));
    SB_TRY(exchange_init_sizes(s->memory, s->context, &s->sizes));
    return exchange_init(s->memory, s->context, &s->scores);
}

static sb_status share_bins(sorter *s)
{
    for (int64_t i = 0; i < s->count; i++) {
        s->owners[bin_of(s->mine[i].score)]++;
    }
    SB_TRY(comm_reduce_ints(s->context, COMM_SUM, s->owners, BINS));
    int64_t total = 1;
    for (int bin = 0; bin < BINS; bin++) {
        total += s->owners[bin];
    }
    int64_t below = 0;
    for (int bin = 0; bin < BINS; bin++) {
        int64_t size = s->owners[bin];
        s->owners[bin] = below * s->context->size / total;
        below += size;
    }
    return SB_OK;
}

static sb_status send_sizes(sorter *s)
{
    for (int64_t i = 0; i < s->count; i++) {
        exchange_claim(&s->scores, HOME, owner_of(s, s->mine[i]), SCORED_WORDS);
    }
    SB_TRY(exchange_tell_sizes(&s->scores, &s->sizes));
    for (int peer = 0; peer < s->context->size; peer++) {
        s->taken_count += s->scores.sides[OWNER].words[peer] / SCORED_WORDS;
    }
    return SB_OK;
}

static sb_status send_scores(sorter *s)
{
    SB_TRY_ALL(s->context, status_first(exchange_reserve(s->memory, &s->scores),
                                        RESERVE(s->memory, s->taken, s->taken_count)));
    for (int64_t i = 0; i < s->count; i++) {
        *(scored *)exchange_take(&s->scores, HOME, owner_of(s, s->mine[i]), SCORED_WORDS) =
            s->mine[i];
    }
    SB_TRY(exchange_run(&s->scores, HOME, DOING_OTHER));
    scored *next = s->taken;
    for (int peer = 0; peer < s->context->size; peer++) {
        int64_t words = s->scores.sides[OWNER].words[peer];
        memcpy(next, exchange_take(&s->scores, OWNER, peer, words),
               (size_t)words * sizeof(uint32_t));
        next += words / SCORED_WORDS;
    }
    return SB_OK;
}

static int compare_scores(const void *first, const void *second)
{
    float a = ((const scored *)first)->score;
    float b = ((const scored *)second)->score;
    return (a > b) - (a < b);
}

typedef struct pair_count {
    double won_pairs;
    double positives;
    double negatives;
} pair_count;

static pair_count count_pairs(const scored *sorted, int64_t count)
{
    pair_count t = {0};
    for (int64_t first = 0, end = 0; first < count; first = end) {
        double positives = 0;
        double negatives = 0;
        for (; end < count && sorted[end].score == sorted[first].score; end++) {
            positives += fmaxf(sorted[end].weight, 0);
            negatives += fmaxf(-sorted[end].weight, 0);
        }
        t.won_pairs += positives * (t.negatives + negatives / 2);
        t.positives += positives;
        t.negatives += negatives;
    }
    return t;
}

sb_status auc_compute(sb_context *context, const scored *mine, int64_t count, double *auc)
{
    SCOPED_ARENA(scratch);
    sorter s = {.memory = &scratch, .context = context, .mine = mine, .count = count};
    SB_TRY_ALL(context, prepare(&s));
    SB_TRY(share_bins(&s));
    SB_TRY(send_sizes(&s));
    SB_TRY(send_scores(&s));
    qsort(s.taken, (size_t)s.taken_count, sizeof *s.taken, compare_scores);
    pair_count t = count_pairs(s.taken, s.taken_count);

    s.negatives[context->rank] = t.negatives;
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, s.negatives, context->size));
    for (int lower = 0; lower < context->rank; lower++) {
        t.won_pairs += t.positives * s.negatives[lower];
    }
    double sums[] = {t.won_pairs, t.positives, t.negatives};
    SB_TRY(comm_reduce_doubles(context, COMM_SUM, sums, COUNT_OF(sums)));
    *auc = sums[1] > 0 && sums[2] > 0 ? sums[0] / (sums[1] * sums[2]) : NAN;
    return SB_OK;
}
