/* Fits rates by least squares with coordinate descent, weakly regularised towards the old rates. */
#include "plan/cost/fit.h"

#include <math.h>

enum { SWEEPS = 2000 };

/* The regularisation: doubling a rate costs as much as an error of 5% in one timing. */
static const double PULL = 0.0025;

/* A rate stays above this fraction of its prior, since noise can make work look free. */
static const double LEAST_FRACTION = 0.1;

typedef struct timings {
    const observation *items;
    int64_t count;
} timings;

static double predicted_ratio(const observation *o, const profile *p)
{
    double ns = 0;
    for (int i = 0; i < RATE_COUNT; i++) {
        ns += o->units[i] * p->ns[i];
    }
    return ns / o->ns;
}

/* A rate's prior: its old value, scaled by the mean error of the timings that it contributes to. */
static double rescaled(timings all, const profile *p, int i)
{
    double log_sum = 0;
    double weight_sum = 0;
    for (const observation *o = all.items; o < all.items + all.count; o++) {
        double weight = o->units[i] * p->ns[i] / o->ns / predicted_ratio(o, p);
        log_sum -= weight * log(predicted_ratio(o, p));
        weight_sum += weight;
    }
    return weight_sum > 0 ? p->ns[i] * exp(log_sum / weight_sum) : p->ns[i];
}

/* The best value of one rate while the others stay. */
static double best_rate(timings all, const profile *p, int i, double prior)
{
    double slope = PULL * (p->ns[i] - prior) / (prior * prior);
    double curvature = PULL / (prior * prior);
    for (const observation *o = all.items; o < all.items + all.count; o++) {
        double effect = o->units[i] / o->ns;
        slope += effect * (predicted_ratio(o, p) - 1);
        curvature += effect * effect;
    }
    return fmax(p->ns[i] - slope / curvature, LEAST_FRACTION * prior);
}

double profile_fit(const observation *observations, int64_t count, profile *p)
{
    timings all = {observations, count};
    profile prior;
    for (int i = 0; i < RATE_COUNT; i++) {
        prior.ns[i] = rescaled(all, p, i);
    }
    *p = prior;
    for (int step = 0; step < SWEEPS * RATE_COUNT; step++) {
        int i = step % RATE_COUNT;
        p->ns[i] = best_rate(all, p, i, prior.ns[i]);
    }
    double squares = 0;
    for (const observation *o = observations; o < observations + count; o++) {
        squares += pow(predicted_ratio(o, p) - 1, 2);
    }
    return sqrt(squares / (double)count);
}
