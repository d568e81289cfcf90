/* Draws tables, a plan for them, and the context's nodes, levels, kernels and threads. */
#include "ranks/drawn.h"

#include "cluster/topology.h"
#include "embed/collection.h"
#include "ranks/networks.h"

enum { MAX_TABLES = 4, MAX_FEATURES = 3 };

const char *const DRAWN_FEATURES[DRAWN_FEATURE_COUNT] = {"a", "b", "c", "d", "e"};

static void add_oddities(dice *d, sb_table *table)
{
    sb_optimizer *own = NEW(sb_optimizer, 1);
    *own = (sb_optimizer){sizeof *own, (sb_optimizer_type)roll(d, 4), .lr = 0.02, .eps = 0.03};
    table->optimizer = roll(d, 3) ? NULL : own;
    table->frozen = roll(d, 8) == 0;
    table->pooling = roll(d, 3) ? table->pooling : SB_POOLING_NONE;
    table->keyed = table->sharding != SB_SHARDING_DATA_PARALLEL && roll(d, 2);
    table->min_count = table->keyed ? roll(d, 4) : 0;
    table->evict_after = table->keyed ? roll(d, 3) : 0;
    table->has_padding_id = roll(d, 3) == 0;
    table->padding_id = table->has_padding_id ? roll(d, min64(table->rows, 2)) : 0;
}

static int64_t random_tables(dice *d, sb_table *tables)
{
    static const char *const names[MAX_TABLES] = {"t0", "t1", "t2", "t3"};
    static const int64_t rows[] = {1, 2, 5, 40, 300, 5000};
    static const int64_t dims[] = {1, 3, 8, 16, 20, 32, 64, 130};
    int64_t count = 1 + roll(d, MAX_TABLES);
    bool has_means = roll(d, 2);
    for (int64_t t = 0; t < count; t++) {
        tables[t] = (sb_table){sizeof(sb_table), names[t], .init_scale = 1};
        tables[t].rows = rows[roll(d, COUNT_OF(rows))];
        tables[t].dim = dims[roll(d, tables[t].rows > 300 ? 4 : COUNT_OF(dims))];
        tables[t].features = DRAWN_FEATURES + roll(d, 3);
        tables[t].feature_count = 1 + roll(d, MAX_FEATURES);
        tables[t].pooling = has_means && roll(d, 2) ? SB_POOLING_MEAN : SB_POOLING_SUM;
        tables[t].sharding = (sb_sharding)roll(d, 5);
        tables[t].sorted_ids = roll(d, 3) == 0;
        tables[t].bag_size = (double)roll(d, 50); /* moves the table in the plan */
        if (roll(d, 2)) {
            add_oddities(d, &tables[t]);
        }
    }
    return count;
}

/* Cuts [0, size) in up to three at random places, and returns the number of ranges. */
static int64_t random_cuts(dice *d, int64_t size, range *ranges)
{
    int64_t count = 1 + roll(d, min64(size, 3));
    for (int64_t i = 0, begin = 0; i < count; begin = ranges[i++].end) {
        int64_t spare = size - begin - (count - i);
        ranges[i] = (range){begin, begin + 1 + (i + 1 < count ? roll(d, spare + 1) : spare)};
    }
    return count;
}

/* What only an edited plan has: unequal rectangles on any ranks, several on one. */
static table_plan random_grid(dice *d, const sb_table *table)
{
    range rows[3];
    range columns[3];
    table_plan grid = {SB_SHARDING_COLUMN_WISE, NEW(shard, 9), .why = ""};
    grid.block_count = random_cuts(d, table->keyed ? group_count(table->rows) : table->rows, rows);
    for (int64_t i = 0; table->keyed && i < grid.block_count; i++) {
        rows[i] = (range){rows[i].begin * GROUP_ROWS,
                          i + 1 < grid.block_count ? rows[i].end * GROUP_ROWS : table->rows};
    }
    grid.strip_count = random_cuts(d, table->dim, columns);
    for (int64_t i = 0; i < grid.block_count * grid.strip_count; i++) {
        grid.shards[i] = (shard){(int)roll(d, world->size), rows[i % grid.block_count],
                                 columns[i / grid.block_count]};
    }
    return grid;
}

/* A third of the collections are on random grids, and the rest as the planner places them. */
static sb_collection *random_collection(dice *d, const sb_table *tables, int64_t count,
                                        sb_optimizer optimizer, sb_dedup dedup)
{
    if (roll(d, 3)) {
        return new_collection(world, tables, count, optimizer, dedup);
    }
    table_plan *grids = NEW(table_plan, count);
    for (int64_t t = 0; t < count; t++) {
        grids[t] = random_grid(d, &tables[t]);
    }
    optimizer.struct_size = sizeof optimizer;
    sb_collection_options options = {sizeof options, tables,       count,
                                     &optimizer,     .seed = SEED, .dedup = dedup};
    surroundings around = {.placements = grids};
    sb_collection *c = NULL;
    MUST(topology_discover(&test_memory, world, &around.cluster));
    MUST(collection_create(&test_memory, world, &options, &around, &c));
    return c;
}

/* A key starts as the row of that number does in a table that is not keyed. */
static void copy_starting_weights(const reference *r)
{
    sb_context *alone = NULL;
    MUST(context_alone(&test_memory, world, &alone));
    for (const reference_table *t = r->tables; t < r->tables + r->table_count; t++) {
        sb_table twin = {sizeof twin, t->table.name, t->table.rows, t->table.dim, .init_scale = 1};
        const float *drawn =
            shard_at(new_collection(alone, &twin, 1, r->optimizer, SB_DEDUP_OFF), 0).weights.data;
        for (int64_t i = 0; i < twin.rows * twin.dim; i++) {
            t->weights[i] = t->start[i] = drawn[i];
        }
    }
}

bool has_weights_of(const sb_collection *c, const reference *r, double tolerance)
{
    bool all_agree = true;
    for (int64_t i = 0; i < sb_collection_shard_count(c); i++) {
        sb_shard s = shard_at(c, i);
        const reference_table *t = &r->tables[s.table];
        for (int64_t row = 0; all_agree && row < s.weights.rows; row++) {
            int64_t id = s.keys ? s.keys[row] : s.first_row + row;
            all_agree = (s.keys && !s.last_seen[row]) ||
                        all_close(matrix_row(s.weights, row),
                                  t->weights + id * t->table.dim + s.first_column,
                                  s.weights.columns, tolerance);
        }
    }
    return all_agree;
}

void for_drawn_cases(int rounds, void (*run)(drawn_case *))
{
    enum { ROUND = 36 };
    sb_context *usual = world;
    for (uint64_t seed = 0; seed < (uint64_t)rounds * ROUND; seed++) {
        drawn_case c = {{.seed = seed * 100 + (uint64_t)world->size},
                        .tables = NEW(sb_table, MAX_TABLES)};
        spy *s = NEW(spy, 1);
        world = roll(&c.dice, 2) ? relayed_context(s, (int)roll(&c.dice, NODE_LAYOUT_COUNT))
                                 : context_on_nodes(s, 0);
        world->kernels = kernels_at((kernel_level)(seed / 4 % (kernels_best_level() + 1)));
        use_threads(seed % 5 == 0 ? 3 : 1, seed % 5 < 2 ? 1 + roll(&c.dice, 200) : USUAL_GRAIN);
        int64_t count = random_tables(&c.dice, c.tables);
        sb_optimizer optimizer = {.type = (sb_optimizer_type)(seed % 4), .lr = 0.05, .eps = 0.01};
        c.collection =
            random_collection(&c.dice, c.tables, count, optimizer, (sb_dedup)(seed / 12 % 3));
        c.reference = reference_create(c.tables, count, optimizer);
        CU_ASSERT_EQUAL(sb_collection_width(c.collection), c.reference.width);
        copy_starting_weights(&c.reference);
        run(&c);
        arena_release(&test_memory);
        world = usual;
    }
}
