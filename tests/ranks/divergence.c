/* A backward that would leave anything that is not finite fails on all ranks, and changes nothing:
 * the collection goes on exactly as a twin that never had it. */
#include <float.h>

#include "ranks/world.h"

enum { SAMPLES = 6, ROWS = 40, DIM = 28, SHARED_ID = 5, EMPTY_SAMPLE = 4, SMALL_GRAIN = 50 };

static const char *const KEY[] = {"t"};

typedef struct setup {
    sb_table table;
    sb_optimizer optimizer;
    sb_dtype wire;
    sb_dedup dedup;
} setup;

static setup setup_of(sb_sharding sharding, sb_optimizer_type type)
{
    return (setup){{sizeof(sb_table), "t", ROWS, DIM, .sharding = sharding},
                   {sizeof(sb_optimizer), type, .lr = 1},
                   .dedup = SB_DEDUP_OFF};
}

static sb_collection *collection_of(setup s)
{
    return new_collection_of(world,
                             (sb_collection_options){0, &s.table, 1, &s.optimizer, SEED,
                                                     .dedup = s.dedup, .wire_dtype = s.wire});
}

/* A step's batch, and the gradient for it, which starts as ones. */
typedef struct step {
    sb_collection *collection;
    sb_matrix output;
    sb_matrix pooled_gradient;
    sb_matrix gradient; /* that, or the sequence's */
} step;

static void fill_with_ones(sb_matrix m)
{
    for (int64_t i = 0; i < m.rows * m.columns; i++) {
        m.data[i] = 1;
    }
}

/* Samples 0 and 1 have the same bag, and one sample has none. A weight of 0 stands for none. */
static step begin_step(sb_collection *c, float weight)
{
    static const int64_t ids[] = {SHARED_ID, SHARED_ID, 0, 17, ROWS - 1, 30};
    static const int64_t lengths[SAMPLES] = {1, 1, 2, 1, [EMPTY_SAMPLE] = 0, 1};
    const float weights[] = {weight, weight, weight, weight, weight, weight};
    int64_t width = sb_collection_width(c);
    step s = {c, new_matrix(SAMPLES, width), .pooled_gradient = new_matrix(SAMPLES, width)};
    sb_batch_arrays batch = {sizeof batch, KEY, 1, .lengths = {lengths, SAMPLES, SB_INT64},
                             .values = {ids, COUNT_OF(ids), SB_INT64}};
    if (weight != 0) {
        batch.weights = weights;
        batch.weight_count = COUNT_OF(weights);
    }
    MUST(forward(c, batch, s.output));
    s.gradient = s.pooled_gradient;
    if (width == 0) {
        sb_sequence rows = {.struct_size = sizeof rows};
        MUST(sb_collection_sequence(c, 0, 0, &rows));
        s.output = rows.vectors;
        s.gradient = rows.gradient;
    }
    fill_with_ones(s.gradient);
    return s;
}

static sb_status backward(step s)
{
    return sb_collection_backward(s.collection, s.pooled_gradient);
}

/* Puts a value in the last column, on the last rank. */
static step spoil(step s, int64_t row, float value)
{
    if (is_last_rank()) {
        matrix_row(s.gradient, row)[DIM - 1] = value;
    }
    return s;
}

static void assert_diverges(step s, const char *fragment)
{
    ASSERT_FAILS(backward(s), SB_ERROR_DIVERGED, fragment);
    fill_with_ones(s.gradient);
}

/* The twin takes the one step that is left. An output after it shows weights and state alike. */
static void assert_goes_on_like_a_twin(step s, setup of, float weight)
{
    sb_collection *twin = collection_of(of);
    MUST(backward(begin_step(twin, weight)));
    MUST(backward(s));
    CU_ASSERT_EQUAL(sb_collection_steps(s.collection), 1);
    sb_matrix ours = begin_step(s.collection, 0).output;
    sb_matrix its = begin_step(twin, 0).output;
    CU_ASSERT_EQUAL(memcmp(ours.data, its.data, (size_t)its.rows * DIM * sizeof(float)), 0);
}

static void refuse_every_value_that_is_not_finite(setup of)
{
    const float values[] = {NAN, INFINITY, -INFINITY};
    step s = begin_step(collection_of(of), 0);
    for (int64_t row = 0; row < s.gradient.rows; row++) {
        const char *message = NULL;
        MUST(arena_print(
            &test_memory, &message,
            "rank %d: table \"t\", feature \"t\": the gradient is not finite: %s %" PRId64
            " has %g in column %d",
            world->size - 1, s.pooled_gradient.columns ? "sample" : "vector", row, values[row % 3],
            DIM - 1));
        assert_diverges(spoil(s, row, values[row % 3]), message);
    }
    assert_goes_on_like_a_twin(s, of, 0);
}

/* The other choices take turns, so that each meets every sharding and every optimizer. */
static void on_every_sharding_and_optimizer(void (*check)(setup))
{
    for (sb_sharding sharding = SB_SHARDING_TABLE_WISE; sharding <= SB_SHARDING_DATA_PARALLEL;
         sharding++) {
        for (sb_optimizer_type type = SB_OPTIMIZER_SGD; type <= SB_OPTIMIZER_ADAM; type++) {
            setup s = setup_of(sharding, type);
            unsigned turn = ((unsigned)sharding + type) % 4;
            s.wire = turn % 2 ? SB_BF16 : SB_FP32;
            s.table.dtype = turn / 2 ? SB_BF16 : SB_FP32;
            s.dedup = turn % 3 ? SB_DEDUP_ON : SB_DEDUP_OFF;
            use_threads(turn == 0 ? 2 : 1, turn == 0 ? SMALL_GRAIN : USUAL_GRAIN);
            check(s);
        }
    }
    use_threads(1, USUAL_GRAIN);
}

static void nan_and_infinities_are_refused_wherever_they_are(void)
{
    on_every_sharding_and_optimizer(refuse_every_value_that_is_not_finite);
}

static void so_they_are_for_every_kind_of_table(void)
{
    setup kinds[4];
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        kinds[i] = setup_of(SB_SHARDING_ROW_WISE, SB_OPTIMIZER_ADAM);
    }
    kinds[0].table.pooling = SB_POOLING_MEAN;
    kinds[1].table.pooling = SB_POOLING_NONE;
    kinds[2].table.frozen = true;
    kinds[3].table.keyed = true;
    kinds[3].table.rows = 8192;
    for (int i = 0; i < COUNT_OF(kinds); i++) {
        refuse_every_value_that_is_not_finite(kinds[i]);
    }
}

/* By their sum, by their weights, and for all but SGD by their squares. */
static void refuse_finite_gradients_that_overflow(setup of)
{
    const float weight = 1e10F;
    step s = begin_step(collection_of(of), 0);
    assert_diverges(spoil(spoil(s, 0, 2e38F), 1, 2e38F), "table \"t\": the update of id 5 is not");
    if (of.optimizer.type != SB_OPTIMIZER_SGD) {
        assert_diverges(spoil(s, 3, -1e25F), "the update of id 39 is not");
    }
    s = begin_step(s.collection, weight);
    assert_diverges(spoil(s, 5, 1e30F), "the update of id 30 is not");
    assert_goes_on_like_a_twin(s, of, weight);
}

static void finite_gradients_that_overflow_are_refused(void)
{
    on_every_sharding_and_optimizer(refuse_finite_gradients_that_overflow);
}

static void a_sum_that_only_all_ranks_together_overflow_is_refused(void)
{
    for (sb_sharding sharding = SB_SHARDING_TABLE_WISE;
         world->size > 1 && sharding <= SB_SHARDING_DATA_PARALLEL; sharding++) {
        setup of = setup_of(sharding, SB_OPTIMIZER_SGD);
        step s = begin_step(collection_of(of), 0);
        s.gradient.data[0] = FLT_MAX / ((float)world->size - 0.5F);
        assert_diverges(s, "the update of id 5 is not");
        assert_goes_on_like_a_twin(s, of, 0);
    }
}

/* The largest float is nearer to infinity than to any bf16. */
static void what_overflows_only_as_bf16_is_refused(void)
{
    setup of = setup_of(SB_SHARDING_TABLE_WISE, SB_OPTIMIZER_SGD);
    of.table.ranks = (int64_t[]){0};
    of.table.rank_count = 1;
    MUST(backward(spoil(begin_step(collection_of(of), 0), 0, FLT_MAX)));
    of.table.dtype = SB_BF16;
    assert_diverges(spoil(begin_step(collection_of(of), 0), 0, FLT_MAX), "the update of id 5");
    of.wire = SB_BF16;
    if (world->size > 1) {
        assert_diverges(spoil(begin_step(collection_of(of), 1e-30F), 0, FLT_MAX), "of id 5");
    }
}

static void rates_that_overflow_are_refused(void)
{
    setup of = setup_of(SB_SHARDING_ROW_WISE, SB_OPTIMIZER_SGD);
    of.optimizer.lr = 1e30;
    assert_diverges(spoil(begin_step(collection_of(of), 0), 0, 1e9F), "the update of id 5");

    /* A gradient of zero meets the infinite lr / eps. */
    of.optimizer =
        (sb_optimizer){sizeof of.optimizer, SB_OPTIMIZER_ROWWISE_ADAGRAD, 1e9, .eps = 1e-30};
    step s = begin_step(collection_of(of), 0);
    matrix_clear(s.gradient);
    assert_diverges(s, "is not finite");

    /* Each step multiplies the weights by 1 - 10^6. */
    of.optimizer = (sb_optimizer){sizeof of.optimizer, .lr = 1, .weight_decay = 1};
    of.table.init_scale = 1e30;
    sb_collection *c = collection_of(of);
    MUST(sb_collection_set_lr_scale(c, 1e6));
    MUST(backward(begin_step(c, 0)));
    assert_diverges(begin_step(c, 0), "is not finite");
}

/* Such a step is tried first, and must then be taken once. */
static void take_a_huge_step(setup of)
{
    const float huge = 0x1p60F;
    const double expected[] = {[SB_OPTIMIZER_SGD] = -huge,
                               [SB_OPTIMIZER_ADAGRAD] = -1,
                               [SB_OPTIMIZER_ROWWISE_ADAGRAD] = -sqrt(DIM),
                               [SB_OPTIMIZER_ADAM] = -1};
    of.table.init_scale = 1e-6;
    sb_collection *c = collection_of(of);
    MUST(backward(spoil(begin_step(c, 0), 0, huge)));
    CU_ASSERT(
        all_close(begin_step(c, 0).output.data + DIM - 1, &expected[of.optimizer.type], 1, 0.01));
}

static void a_huge_gradient_that_overflows_nothing_is_taken(void)
{
    on_every_sharding_and_optimizer(take_a_huge_step);
}

static void weights_of_ids_that_are_not_finite_are_refused_by_the_forward(void)
{
    sb_collection *c = collection_of(setup_of(SB_SHARDING_ROW_WISE, SB_OPTIMIZER_SGD));
    sb_batch_arrays batch = one_id_bags(KEY, 1, (int64_t[]){0}, 1);
    batch.weights = (float[]){is_last_rank() ? INFINITY : 1};
    batch.weight_count = 1;
    ASSERT_REFUSED(forward(c, batch, new_matrix(1, DIM)), "weight inf at position 0 is not finite");
}

const CU_TestInfo DIVERGENCE_TESTS[] = {
    TEST(nan_and_infinities_are_refused_wherever_they_are),
    TEST(so_they_are_for_every_kind_of_table),
    TEST(finite_gradients_that_overflow_are_refused),
    TEST(a_sum_that_only_all_ranks_together_overflow_is_refused),
    TEST(what_overflows_only_as_bf16_is_refused),
    TEST(rates_that_overflow_are_refused),
    TEST(a_huge_gradient_that_overflows_nothing_is_taken),
    TEST(weights_of_ids_that_are_not_finite_are_refused_by_the_forward),
    CU_TEST_INFO_NULL,
};
