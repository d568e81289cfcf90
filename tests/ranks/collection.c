/* The sharded collection against the single-process reference. */
#include <math.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "embed/collection_private.h"
#include "ranks/drawn.h"
#include "support/random_batch.h"

enum { STEPS = 4, MARGIN = 2 };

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
static void pass_sequence(dice *d, const reference *r, const table_feature *f,
                          const sb_batch_arrays *batch, int64_t sample_count,
                          const sb_collection *c)
{
    int64_t rows = reference_sequence_length(batch, f->name, sample_count);
    int64_t count = rows * f->table->dim;
    sb_matrix gradient = matrix_of(roll_floats(d, count), rows, f->table->dim);
    const double *expected =
        reference_sequence(&r->tables[f->table_index], batch, f->name, gradient);
    if (c) {
        sb_sequence s = {.struct_size = sizeof s};
        MUST(sb_collection_sequence(c, f->table_index, f->feature_index, &s));
        for (int64_t i = 0; i <= sample_count; i++) {
            CU_ASSERT_EQUAL(s.offsets[i], reference_sequence_length(batch, f->name, i));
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
        for (const table_feature *f = all->features; f < all->features + all->feature_count; f++) {
            if (f->table->pooling == SB_POOLING_NONE) {
                pass_sequence(d, r, f, &batches[rank], gradients[rank].rows,
                              rank == world->rank ? c : NULL);
            }
        }
    }
    MUST(sb_collection_backward(c, gradients[world->rank]));
    reference_update(r);
    CU_ASSERT(has_weights_of(c, r, 1e-4));
}

static void assert_steps(drawn_case *c)
{
    for (int step = 0; step < STEPS; step++) {
        assert_step(&c->dice, c->tables, c->collection, &c->reference);
    }
    assert_rows_read_back(c->collection, &c->reference, roll(&c->dice, c->reference.table_count));
}

/* Each rank works out the reference for all, so a case costs the square of the ranks. */
static void outputs_and_weights_equal_the_reference_under_any_plan_kernels_threads_and_dedup(void)
{
    for_drawn_cases(world->size <= 2 ? 2 : 1, assert_steps);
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

static void starting_weights_fill_their_stated_range(void)
{
    sb_table table = {sizeof table,
                      "t",
                      700,
                      9,
                      .sharding = SB_SHARDING_DATA_PARALLEL,
                      .has_init_range = true,
                      .init_range = {2, 3}};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF);
    const float *weights = shard_at(c, 0).weights.data;
    float least = INFINITY;
    float most = -INFINITY;
    for (int64_t i = 0; i < table.rows * table.dim; i++) {
        least = fminf(least, weights[i]);
        most = fmaxf(most, weights[i]);
    }
    CU_ASSERT(least >= 2 && least < 2.01 && most > 2.99 && most <= 3);
}

/* The child answers by its exit status. mincore fails on an address that is not mapped. */
static void a_forked_child_lacks_the_tables_and_may_destroy_the_collection(void)
{
    sb_table table = {sizeof table, "t", 40000, 16, .sharding = SB_SHARDING_DATA_PARALLEL};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF);
    char *weights = (char *)shard_at(c, 0).weights.data;
    char *page = weights - (uintptr_t)weights % (uintptr_t)sysconf(_SC_PAGESIZE);
    unsigned char is_resident = 0;
    pid_t child = fork();
    if (child == 0) {
        bool is_mapped = mincore(page, 1, &is_resident) == 0;
        sb_collection_destroy(c);
        _exit(is_mapped);
    }
    int status = -1;
    CU_ASSERT(waitpid(child, &status, 0) == child && status == 0);
    CU_ASSERT(mincore(page, 1, &is_resident) == 0 && is_resident);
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
    TEST(starting_weights_fill_their_stated_range),
    TEST(a_forked_child_lacks_the_tables_and_may_destroy_the_collection),
    TEST(a_rank_holds_only_its_share_of_a_row_wise_table),
    TEST(evaluation_gives_forwards_output_and_keeps_nothing_for_backward),
    CU_TEST_INFO_NULL,
};
