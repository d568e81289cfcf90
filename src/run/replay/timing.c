/* Times a recording's steps. The clock covers all the work on a batch, from validation on. */
#include "run/replay/timing.h"

#include "step/breakdown.h"

typedef struct timings {
    double seconds[ALL_STEPS];
    meter_totals spent[ALL_STEPS];
} timings;

static sb_status time_step(network *n, const samples *s, int64_t i, timings *t)
{
    double loss = 0;
    SB_TRY(comm_barrier(n->context));
    meter_take(&n->context->meter);
    double start = clock_seconds();
    SB_TRY(network_train_step(n, s, SB_OK, NULL, &loss));
    t->seconds[i] = clock_seconds() - start;
    t->spent[i] = meter_take(&n->context->meter);
    return SB_OK;
}

static void add_totals(meter_totals *sum, const meter_totals *term)
{
    for (int a = 0; a < ACTIVITY_COUNT; a++) {
        sum->seconds[a] += term->seconds[a];
        sum->bytes[a] += term->bytes[a];
    }
}

/* The step is the median of the slowest rank's times. Its parts come from the middle half of the
 * steps by that time, so that they add up to about as much. */
static sb_status summarise(const network *n, timings *t, sb_replay_result *result)
{
    double *slowest = t->seconds + WARM_UP_STEPS;
    double sorted[TIMED_STEPS];
    SB_TRY(comm_reduce_doubles(n->context, COMM_MAX, slowest, TIMED_STEPS));
    memcpy(sorted, slowest, sizeof sorted);
    result->step_ms = median_of(sorted, TIMED_STEPS) * 1e3;

    meter_totals typical = {.seconds = {0}};
    int64_t count = 0;
    for (int i = 0; i < TIMED_STEPS; i++) {
        if (slowest[i] >= sorted[TIMED_STEPS / 4] &&
            slowest[i] <= sorted[TIMED_STEPS - 1 - TIMED_STEPS / 4]) {
            add_totals(&typical, &t->spent[WARM_UP_STEPS + i]);
            count++;
        }
    }
    result->validate_ms = typical.seconds[DOING_VALIDATE] * 1e3 / (double)count;
    SB_TRY(comm_reduce_doubles(n->context, COMM_MAX, &result->validate_ms, 1));
    return breakdown_of(n->tables, &typical, count, &result->breakdown);
}

sb_status timing_run(network *n, const recorded_step *steps, int64_t step_count,
                     sb_replay_result *result)
{
    timings t;
    int64_t timed_samples = 0;
    for (int64_t i = 0; i < ALL_STEPS; i++) {
        SB_TRY(time_step(n, &steps[i % step_count].samples, i, &t));
        timed_samples += i < WARM_UP_STEPS ? 0 : n->trained.global_sample_count;
    }
    SB_TRY(summarise(n, &t, result));
    result->precision = network_precision(n);
    result->predicted_ms = load_ns(plan_slowest_rank(collection_plan(n->tables))) * 1e-6;
    result->samples_per_s = (double)timed_samples / TIMED_STEPS / result->step_ms * 1e3;
    return SB_OK;
}
