/* The exact area under the ROC curve, from scores that are taken in falling order. */
#ifndef SB_EVAL_AUC_H
#define SB_EVAL_AUC_H

#include <math.h>

typedef struct scored {
    float score; /* a logit, and not NaN */
    float label; /* NaN if the sample has none */
    float weight;
} scored;

static inline bool scored_has_label(scored s)
{
    return !isnan(s.label);
}

/* For qsort: the highest score comes first. */
static inline int scored_compare(const void *first, const void *second)
{
    float a = ((const scored *)first)->score;
    float b = ((const scored *)second)->score;
    return (a < b) - (a > b);
}

/* Of a run of labelled samples in that order. All are weights, and zero stands for no samples. A
 * sample is positive by its label, and negative by the rest of 1. */
typedef struct pair_count {
    double weight;
    double positives; /* for amounts, their weighted sum; the next two then mean nothing */
    double negatives;
    double won_pairs; /* of a positive that outscores a negative, with ties counting half */
} pair_count;

/* Adds a sample to others that all have its score. */
static inline void pairs_add_tied(pair_count *tied, scored s)
{
    if (scored_has_label(s)) {
        tied->weight += s.weight;
        tied->positives += (double)s.weight * s.label;
        tied->negatives += s.weight * (1.0 - s.label);
        tied->won_pairs = tied->positives * tied->negatives / 2;
    }
}

/* Adds samples whose scores are all lower. */
static inline void pairs_append(pair_count *c, pair_count lower)
{
    c->won_pairs += lower.won_pairs + c->positives * lower.negatives;
    c->weight += lower.weight;
    c->positives += lower.positives;
    c->negatives += lower.negatives;
}

/* NaN unless there are both positives and negatives. */
static inline double pairs_auc(pair_count c)
{
    return c.positives > 0 && c.negatives > 0 ? c.won_pairs / (c.positives * c.negatives) : NAN;
}

#endif
