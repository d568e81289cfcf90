/* Times a recording's steps. The clock covers all the work on a batch, from validation on. */
#include "core/clock.h"
#include "train/player.h"

enum { WARM_UP_STEPS = 12, TIMED_STEPS = 24, ALL_STEPS = WARM_UP_STEPS + TIMED_STEPS };

/* The seconds of each step. */
typedef struct timings {
    double whole[ALL_STEPS];
    double validate[ALL_STEPS];
    double dedup[ALL_STEPS];
} timings;

/* The median over the timed steps of the slowest rank's time. */
static sb_status summarise(sb_context *context, double *seconds, double *milliseconds)
{
    double *timed = seconds + WARM_UP_STEPS;
    SB_TRY(dist_reduce_doubles(context, DIST_MAX, timed, TIMED_STEPS));
    *milliseconds = median_of(timed, TIMED_STEPS) * 1e3;
    return SB_OK;
}

static sb_status time_step(player *p, const samples *s, int64_t i, timings *t)
{
    double loss = 0;
    SB_TRY(dist_barrier(p->context));
    double start = clock_seconds();
    SB_TRY(network_train_step(&p->network, s, &loss));
    t->whole[i] = clock_seconds() - start;
    t->validate[i] = p->network.tables->route.watch.seconds[PHASE_VALIDATE];
    t->dedup[i] = p->network.tables->route.watch.seconds[PHASE_DEDUP];
    return SB_OK;
}

sb_status player_time(player *p, sb_replay_result *result)
{
    SCOPED_ARENA(memory);
    recorded_step steps[ALL_STEPS];
    int64_t step_count = min64(p->recording.step_count, ALL_STEPS);
    for (int64_t step = 0; step < step_count; step++) {
        SB_TRY(player_read_step(&memory, p, step, &steps[step]));
    }

    timings t;
    int64_t timed_samples = 0;
    for (int64_t i = 0; i < ALL_STEPS; i++) {
        SB_TRY(time_step(p, &steps[i % step_count].samples, i, &t));
        timed_samples += i < WARM_UP_STEPS ? 0 : p->network.tables->route.global_sample_count;
    }
    SB_TRY(summarise(p->context, t.whole, &result->step_ms));
    SB_TRY(summarise(p->context, t.validate, &result->validate_ms));
    SB_TRY(summarise(p->context, t.dedup, &result->dedup_ms));
    result->predicted_ms = load_ns(plan_slowest_rank(&p->network.tables->plan)) * 1e-6;
    result->samples_per_s = (double)timed_samples / TIMED_STEPS / result->step_ms * 1e3;
    return SB_OK;
}
