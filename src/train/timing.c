/* Times a recording's steps. The clock covers all the work on a batch, from validation on. */
#include <stdlib.h>

#include "core/clock.h"
#include "train/player.h"

enum { WARM_UP_STEPS = 12, TIMED_STEPS = 24 };

static int compare_doubles(const void *first, const void *second)
{
    double a = *(const double *)first;
    double b = *(const double *)second;
    return (a > b) - (a < b);
}

static double median(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare_doubles);
    return (values[(count - 1) / 2] + values[count / 2]) / 2;
}

static sb_status time_step(player *p, const samples *s, double *seconds)
{
    double loss = 0;
    SB_TRY(dist_barrier(p->context));
    double start = clock_seconds();
    SB_TRY(network_train_step(&p->network, s, &loss));
    *seconds = clock_seconds() - start;
    return SB_OK;
}

sb_status player_time(player *p, sb_replay_result *result)
{
    SCOPED_ARENA(memory);
    recorded_step steps[WARM_UP_STEPS + TIMED_STEPS];
    int64_t step_count = min64(p->recording.step_count, COUNT_OF(steps));
    for (int64_t step = 0; step < step_count; step++) {
        SB_TRY(player_read_step(&memory, p, step, &steps[step]));
    }

    double seconds[WARM_UP_STEPS + TIMED_STEPS];
    int64_t timed_samples = 0;
    for (int64_t i = 0; i < COUNT_OF(seconds); i++) {
        SB_TRY(time_step(p, &steps[i % step_count].samples, &seconds[i]));
        timed_samples += i < WARM_UP_STEPS ? 0 : p->network.tables->route.global_sample_count;
    }
    SB_TRY(dist_reduce_doubles(p->context, DIST_MAX, seconds, COUNT_OF(seconds)));
    double step_seconds = median(seconds + WARM_UP_STEPS, TIMED_STEPS);
    result->step_ms = step_seconds * 1e3;
    result->samples_per_s = (double)timed_samples / TIMED_STEPS / step_seconds;
    return SB_OK;
}
