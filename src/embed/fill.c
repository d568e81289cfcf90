/* Initialises a rank's shards on all its threads. They are the first to touch the memory, which
 * puts it in the NUMA domains of the rank's cores. */
#include "embed/fill.h"

#include <stdatomic.h>

#include "base/stop.h"
#include "embed/row.h"

/* Drawing a weight, in floats moved. */
enum { DRAW_WORK = 4 };

enum { SMALL_PAGE_BYTES = 4096 };

typedef struct start {
    const owner *owner;
    bool draws;
    atomic_bool *is_stopped; /* the calling thread tells the others */
} start;

static int64_t work_to_start(const void *subject, int64_t item)
{
    sb_matrix shape = ((const start *)subject)->owner->shards[item].parameters.weights;
    return shape.rows * shape.columns * DRAW_WORK;
}

static void touch_pages(void *data, int64_t row_bytes, range rows)
{
    for (int64_t at = rows.begin * row_bytes; at < rows.end * row_bytes; at += SMALL_PAGE_BYTES) {
        ((volatile char *)data)[at] = 0;
    }
}

static void start_rows(const void *subject, task t)
{
    const start *all = subject;
    const owned_shard *s = &all->owner->shards[t.item];
    const parameters *p = &s->parameters;
    range rows = task_range(t, p->weights.rows);
    if (*all->is_stopped || stop_is_asked()) {
        *all->is_stopped = true;
        return;
    }
    if (all->draws && !s->table->keyed) {
        for (int64_t row = rows.begin; row < rows.end; row++) {
            row_draw(s, row, s->shard->rows.begin + row);
        }
        return;
    }
    touch_pages(parameters_weights(p), p->weights.columns * dtype_bytes(s->table->dtype), rows);
    touch_pages(p->means, owned_state(s).means * (int64_t)sizeof(float), rows);
    touch_pages(p->squares, owned_state(s).squares * (int64_t)sizeof(float), rows);
}

sb_status fill_shards(const owner *o, team threads, bool draws)
{
    atomic_bool is_stopped = false;
    start all = {o, draws, &is_stopped};
    team_run(threads, (task_list){start_rows, work_to_start, &all, o->shard_count, true});
    return stop_check();
}
