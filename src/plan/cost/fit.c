/* Least squares by coordinate descent, with a weak pull towards the rates as they came. */
#include "plan/cost/fit.h"

#include <math.h>

enum { SWEEPS = 2000 };

/* Doubling a rate weighs like an error of 5% in one timing. */
static const double PULL = 0.0025;

/* No work is free, though noise may make it look so. */
static const double LEAST_SHARE = 0.1;

typedef struct timings {
    const observation *items;
    int64_t count;
} timings;

static double predicted_share(const observation *o, const profile *p)
{
    double ns = 0;
    for (int i = 0; i < RATE_COUNT; i++) {
        ns += o->units[i] * p->ns[i];
    }
    return ns / o->ns;
}

/* The rate, scaled as much as the timings in which it counts are off. */
static double rescaled(timings all, const profile *p, int i)
{
    double log_sum = 0;
    double weight_sum = 0;
    for (const observation *o = all.items; o < all.items + all.count; o++) {
        double weight = o->units[i] * p->ns[i] / o->ns / predicted_share(o, p);
        log_sum -= weight * log(predicted_share(o, p));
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
        slope += effect * (predicted_share(o, p) - 1);
        curvature += effect * effect;
    }
    return fmax(p->ns[i] - slope / curvature, LEAST_SHARE * prior);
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
        squares += pow(predicted_share(o, p) - 1, 2);
    }
    return sqrt(squares / (double)count);
}
