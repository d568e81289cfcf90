/* A rank's threads are the first to touch its shards, which puts them in the NUMA domains of its
 * cores. */
#include "embed/fill.h"

#include "core/bf16.h"

/* Drawing a weight, in floats moved. */
enum { DRAW_WORK = 4 };

enum { SMALL_PAGE_BYTES = 4096 };

typedef struct start {
    const owner *owner;
    const table_set *tables;
    uint64_t seed;
    sb_optimizer_type optimizer;
} start;

static int64_t work_to_start(const void *subject, int64_t item)
{
    sb_matrix shape = ((const start *)subject)->owner->shards[item].parameters.weights;
    return shape.rows * shape.columns * DRAW_WORK;
}

/* A weight depends on the seed, the table's name, its row and its column, and on no plan. */
static void start_rows(const void *subject, task t)
{
    const start *all = subject;
    const owned_shard *s = &all->owner->shards[t.item];
    const sb_table *table = &all->tables->tables[s->table_index];
    const parameters p = s->parameters;
    uint64_t table_key = random_key(random_key(all->seed, "tables"), table->name);
    uint64_t first_column = (uint64_t)s->shard->columns.begin;
    double scale = table->init_scale;
    range rows = task_range(t, p.weights.rows);
    for (int64_t row = rows.begin, at = row * p.weights.columns; row < rows.end; row++) {
        uint64_t row_key = random_bits(table_key, (uint64_t)(s->shard->rows.begin + row));
        for (int64_t column = 0; column < p.weights.columns; column++, at++) {
            float weight = random_within(row_key, first_column + (uint64_t)column, scale);
            if (p.bf16) {
                p.bf16[at] = bf16_nearest(weight);
            } else {
                p.weights.data[at] = weight;
            }
        }
    }
}

void fill_with_draws(const owner *o, const route *r, uint64_t seed)
{
    team_run(r->team, (chore){start_rows, work_to_start, &(start){o, r->tables, .seed = seed},
                              o->shard_count, true});
}

static void touch_pages(void *data, int64_t row_bytes, range rows)
{
    for (int64_t at = rows.begin * row_bytes; at < rows.end * row_bytes; at += SMALL_PAGE_BYTES) {
        ((volatile char *)data)[at] = 0;
    }
}

static void touch_rows(const void *subject, task t)
{
    const start *all = subject;
    const parameters p = all->owner->shards[t.item].parameters;
    optimizer_state state = optimizer_state_of(all->optimizer, p.weights.columns);
    range rows = task_range(t, p.weights.rows);
    touch_pages(p.bf16 ? (void *)p.bf16 : p.weights.data,
                p.weights.columns * dtype_bytes(p.bf16 ? SB_BF16 : SB_FP32), rows);
    touch_pages(p.means, state.means * (int64_t)sizeof(float), rows);
    touch_pages(p.squares, state.squares * (int64_t)sizeof(float), rows);
}

void fill_with_zeros(const owner *o, const route *r, sb_optimizer_type optimizer)
{
    team_run(r->team, (chore){touch_rows, work_to_start, &(start){o, .optimizer = optimizer},
                              o->shard_count, true});
}
