/* The sharded collection against the single-process reference. */
#include <math.h>

#include "cluster/topology.h"
#include "embed/collection_private.h"
#include "ranks/world.h"
#include "support/random_batch.h"
#include "support/reference.h"

// A round of cases has each combination of an optimizer, a kernel set and a dedup mode.
enum { ROUND = 36, STEPS = 4, MAX_TABLES = 4, MAX_FEATURES = 3, MARGIN = 2 };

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
}

static int64_t random_tables(dice *d, sb_table *tables)
{
    static const char *const names[MAX_TABLES] = {"t0", "t1", "t2", "t3"};
    static const char *const features[] = {"a", "b", "c", "d", "e"};
    static const int64_t rows[] = {1, 2, 5, 40, 300, 5000};
    static const int64_t dims[] = {1, 3, 8, 16, 20, 32, 64, 130};
    int64_t count = 1 + roll(d, MAX_TABLES);
    bool has_means = roll(d, 2);
    for (int64_t t = 0; t < count; t++) {
        tables[t] = (sb_table){sizeof(sb_table), names[t], .init_scale = 1};
        tables[t].rows = rows[roll(d, COUNT_OF(rows))];
        tables[t].dim = dims[roll(d, tables[t].rows > 300 ? 4 : COUNT_OF(dims))];
        tables[t].features = features + roll(d, 3);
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

/* Cuts [0, size) in up to three at random places, and returns the number of pieces. */
static int64_t random_cuts(dice *d, int64_t size, range *pieces)
{
    int64_t count = 1 + roll(d, min64(size, 3));
    for (int64_t i = 0, begin = 0; i < count; begin = pieces[i++].end) {
        int64_t spare = size - begin - (count - i);
        pieces[i] = (range){begin, begin + 1 + (i + 1 < count ? roll(d, spare + 1) : spare)};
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

static bool has_weights_of(const sb_collection *c, const reference *r, double tolerance)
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

/* Each rank reads its own share of the ids, from the last. */
static void assert_rows_read_back(sb_collection *c, const reference *r, int64_t number)
{
    const reference_table *t = &r->tables[number];
    range own = range_share(t->table.rows, world->rank, world->size);
    int64_t *ids = NEW(int64_t, range_size(own));
    bool *found = NEW(bool, range_size(own));
    sb_matrix rows = new_matrix(range_size(own), t->table.dim);
    const double *zeros = NEW(double, t->table.dim);
    for (int64_t i = 0; i < rows.rows; i++) {
        ids[i] = own.end - 1 - i;
    }
    MUST(sb_collection_read_rows(c, number, (sb_ints){ids, rows.rows, SB_INT64}, rows, found));
    bool all_agree = true;
    for (int64_t i = 0; all_agree && i < rows.rows; i++) {
        all_agree =
            found[i] == reference_has_row(t, ids[i]) &&
            all_close(matrix_row(rows, i), found[i] ? t->weights + ids[i] * rows.columns : zeros,
                      rows.columns, 1e-4);
    }
    CU_ASSERT(all_agree);
}

/* The output starts full of noise, and has a margin that must keep it. */
static void assert_forward(sb_collection *c, sb_batch_arrays batch, const double *expected,
                           sb_matrix shape)
{
    int64_t stride = shape.columns + MARGIN;
    sb_matrix pooled = {roll_floats(&(dice){0}, shape.rows * stride), shape.rows, shape.columns,
                        stride};
    const double *noise = as_doubles(pooled.data, shape.rows * stride);
    MUST(forward(c, batch, pooled));
    for (int64_t row = 0; row < pooled.rows; row++) {
        const float *values = matrix_row(pooled, row);
        CU_ASSERT(all_close(values, expected + row * shape.columns, shape.columns, 1e-4));
        CU_ASSERT(
            all_close(values + shape.columns, noise + row * stride + shape.columns, MARGIN, 0));
    }
}

/* Draws a gradient for the reference. With a collection, checks its vectors and gives it that too.
 */
static void pass_sequence(dice *d, const reference *r, const table_feature *l,
                          const sb_batch_arrays *batch, int64_t sample_count,
                          const sb_collection *c)
{
    int64_t rows = reference_sequence_length(batch, l->name, sample_count);
    int64_t count = rows * l->table->dim;
    sb_matrix gradient = matrix_of(roll_floats(d, count), rows, l->table->dim);
    const double *expected =
        reference_sequence(&r->tables[l->table_index], batch, l->name, gradient);
    if (c) {
        sb_sequence s = {.struct_size = sizeof s};
        MUST(sb_collection_sequence(c, l->table_index, l->feature_index, &s));
        for (int64_t i = 0; i <= sample_count; i++) {
            CU_ASSERT_EQUAL(s.offsets[i], reference_sequence_length(batch, l->name, i));
        }
        CU_ASSERT(s.vectors.rows == rows && all_close(s.vectors.data, expected, count, 1e-4));
        CU_ASSERT(all_close(s.gradient.data, NEW(double, count), count, 0));
        memcpy(s.gradient.data, gradient.data, (size_t)count * sizeof(float));
    }
}

/* Every rank draws every rank's batch for the reference, and gives its own to the collection. */
static void assert_step(dice *d, const sb_table *tables, sb_collection *c, reference *r)
{
    const table_set *all = &c->request.tables;
    sb_batch_arrays *batches = NEW(sb_batch_arrays, world->size);
    sb_matrix *gradients = NEW(sb_matrix, world->size);
    for (int rank = 0; rank < world->size; rank++) {
        int64_t sample_count = roll(d, 5) ? roll(d, 24) : 0;
        batches[rank] = random_batch(d, tables, r->table_count, sample_count);
        gradients[rank] =
            matrix_of(roll_floats(d, sample_count * r->width), sample_count, r->width);
        reference_see(r, &batches[rank], sample_count);
    }
    for (int rank = 0; rank < world->size; rank++) {
        const double *expected = reference_pass(r, &batches[rank], gradients[rank]);
        sb_batch_arrays batch = in_any_form(d, batches[rank]);
        if (rank == world->rank) {
            assert_forward(c, batch, expected, gradients[rank]);
        }
        for (const table_feature *l = all->features; l < all->features + all->feature_count; l++) {
            if (l->table->pooling == SB_POOLING_NONE) {
                pass_sequence(d, r, l, &batches[rank], gradients[rank].rows,
                              rank == world->rank ? c : NULL);
            }
        }
    }
    MUST(sb_collection_backward(c, gradients[world->rank]));
    reference_update(r);
    CU_ASSERT(has_weights_of(c, r, 1e-4));
}

static void outputs_and_weights_equal_the_reference_under_any_plan_kernels_threads_and_dedup(void)
{
    const kernel_set *chosen = world->kernels;
    // Each rank works out the reference for all, so a case costs the square of the ranks.
    uint64_t rounds = world->size <= 2 ? 3 : 1;
    for (uint64_t seed = 0; seed < rounds * ROUND; seed++) {
        dice d = {.seed = seed * 100 + (uint64_t)world->size};
        world->kernels = kernels_at((kernel_level)(seed / 4 % (kernels_best_level() + 1)));
        use_threads(seed % 5 == 0 ? 3 : 1, seed % 5 < 2 ? 1 + roll(&d, 200) : USUAL_GRAIN);
        sb_table tables[MAX_TABLES];
        int64_t count = random_tables(&d, tables);
        sb_optimizer optimizer = {.type = (sb_optimizer_type)(seed % 4), .lr = 0.05, .eps = 0.01};
        sb_collection *c =
            random_collection(&d, tables, count, optimizer, (sb_dedup)(seed / 12 % 3));
        reference r = reference_create(tables, count, optimizer);
        CU_ASSERT_EQUAL(sb_collection_width(c), r.width);
        copy_starting_weights(&r);
        for (int step = 0; step < STEPS; step++) {
            assert_step(&d, tables, c, &r);
        }
        assert_rows_read_back(c, &r, roll(&d, count));
        arena_release(&test_memory);
    }
    world->kernels = chosen;
    use_threads(1, USUAL_GRAIN);
}

static void starting_weights_are_uniform_and_independent_of_the_ranks(void)
{
    sb_table table = {sizeof table, "t", 400, 25, .sharding = SB_SHARDING_ROW_WISE};
    sb_context *alone = NULL;
    MUST(context_alone(&test_memory, world, &alone));
    sb_matrix whole =
        shard_at(new_collection(alone, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF), 0).weights;
    sb_shard part = shard_at(new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF), 0);
    int64_t count = part.weights.rows * table.dim;
    CU_ASSERT(all_close(part.weights.data, as_doubles(matrix_row(whole, part.first_row), count),
                        count, 0));

    int in_quarter[4] = {0};
    for (int64_t i = 0; i < whole.rows * whole.columns; i++) {
        double unit = (whole.data[i] / sqrt(1.0 / 400) + 1) / 2;
        in_quarter[(int)(unit * 4) % 4] += unit >= 0 && unit < 1;
    }
    CU_ASSERT_EQUAL(in_quarter[0] + in_quarter[1] + in_quarter[2] + in_quarter[3], 10000);
    for (int i = 0; i < 4; i++) {
        CU_ASSERT_DOUBLE_EQUAL(in_quarter[i], 2500, 150);
    }
    arena_release(&test_memory);
}

static void a_rank_holds_only_its_share_of_a_row_wise_table(void)
{
    sb_table table = {sizeof table, "t", 84, 2, .sharding = SB_SHARDING_ROW_WISE};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF);
    CU_ASSERT_EQUAL(sb_collection_shard_count(c), 1);
    CU_ASSERT_EQUAL(shard_at(c, 0).weights.rows, 84 / world->size);
    ASSERT_REFUSED(sb_collection_shard(c, 1, &(sb_shard){.struct_size = sizeof(sb_shard)}),
                   "no shard 1");
}

static void evaluation_gives_forwards_output_and_keeps_nothing_for_backward(void)
{
    static const char *const key[] = {"t"};
    sb_table table = {sizeof table, "t", 84, 5, key, 1, .sharding = SB_SHARDING_ROW_WISE};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
    sb_batch *batch = batch_of(random_batch(&(dice){.seed = (uint64_t)world->rank}, &table, 1, 30));
    sb_matrix evaluated = new_matrix(30, 5);
    sb_matrix forwarded = new_matrix(30, 5);
    MUST(sb_collection_evaluate(c, batch, evaluated));
    CU_ASSERT_PTR_NULL(c->owner.scratch->transpose.touches[0]);
    ASSERT_REFUSED(sb_collection_backward(c, evaluated), "needs a successful forward");

    MUST(sb_collection_forward(c, batch, forwarded));
    CU_ASSERT_PTR_NOT_NULL(c->owner.scratch->transpose.touches[0]);
    CU_ASSERT(all_close(evaluated.data, as_doubles(forwarded.data, 150), 150, 0));
    MUST(sb_collection_evaluate(c, batch, evaluated));
    ASSERT_REFUSED(sb_collection_backward(c, forwarded), "needs a successful forward");
}

const CU_TestInfo COLLECTION_TESTS[] = {
    TEST(outputs_and_weights_equal_the_reference_under_any_plan_kernels_threads_and_dedup),
    TEST(starting_weights_are_uniform_and_independent_of_the_ranks),
    TEST(a_rank_holds_only_its_share_of_a_row_wise_table),
    TEST(evaluation_gives_forwards_output_and_keeps_nothing_for_backward),
    CU_TEST_INFO_NULL,
};
