/* Books time to activities. */
#include "base/meter.h"

const char *const ACTIVITY_NAMES[] = {
    [DOING_OTHER] = "the work outside the steps",
    [DOING_CHECKPOINT] = "a checkpoint",
    [DOING_READ] = "read",
    [DOING_VALIDATE] = "validate",
    [DOING_DEDUP] = "deduplicate",
    [DOING_BUCKET] = "bucket",
    [DOING_INPUT_DIST] = "input_dist",
    [DOING_POOL] = "pool",
    [DOING_OUTPUT_DIST] = "output_dist",
    [DOING_EXPAND] = "expand",
    [DOING_DENSE] = "dense",
    [DOING_DENSE_SUM] = "the sum of dense gradients",
    [DOING_REDUCE] = "reduce",
    [DOING_GRAD_DIST] = "grad_dist",
    [DOING_UPDATE] = "update",
    [DOING_SQUARE_DIST] = "the exchange of rows' squares",
    [DOING_REPLICA_SUM] = "the sum of replicas' gradients",
    [DOING_WAIT] = "waiting",
};

void meter_note(meter *m, event noted)
{
    if (m->event_count < m->event_room && noted.what != DOING_OTHER) {
        m->events[m->event_count++] = noted;
    }
}

activity meter_switch_at(meter *m, activity next, double time)
{
    activity ended = m->current;
    if (next != ended) {
        time = fmax(time, m->since);
        m->spent.seconds[ended] += time - m->since;
        meter_note(m, (event){m->since, time, .what = ended});
        m->current = next;
        m->since = time;
    }
    return ended;
}

meter_totals meter_take(meter *m)
{
    meter_switch(m, DOING_OTHER);
    meter_totals taken = m->spent;
    m->spent = (meter_totals){0};
    return taken;
}
