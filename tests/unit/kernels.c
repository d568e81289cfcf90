/* Each vector kernel set that this processor has, against the portable one, on every dim that
 * meets a different mix of tiles. The portable set is itself checked by the suites on ranks. */
#include "kernel/kernels.h"

#include "support/harness.h"

enum { ROWS = 40, BAGS = 25, PADDING = 3, MAX_TESTED_DIM = 273 };

/* Runs a kernel on seeded input, and returns all the memory that it was given to write. */
typedef sb_matrix trial(const kernel_set *kernels, dice *d, int64_t dim);

static void assert_sets_agree(trial *run)
{
    for (kernel_level level = KERNELS_AVX2; level <= kernels_best_level(); level++) {
        for (int64_t dim = 1; dim <= MAX_TESTED_DIM; dim++) {
            sb_matrix expected = run(&REFERENCE_KERNELS, &(dice){.seed = (uint64_t)dim}, dim);
            sb_matrix actual = run(kernels_at(level), &(dice){.seed = (uint64_t)dim}, dim);
            int64_t count = expected.rows * expected.stride;
            CU_ASSERT(all_close(actual.data, as_doubles(expected.data, count), count, 2e-5));
            arena_release(&test_memory);
        }
    }
}

/* The padding shows any write past the end of a row. */
static sb_matrix padded(dice *d, int64_t rows, int64_t dim)
{
    return (sb_matrix){roll_floats(d, rows * (dim + PADDING)), rows, dim, dim + PADDING};
}

static uint32_t *roll_indices(dice *d, int64_t count, int64_t limit, int64_t factor)
{
    uint32_t *indices = NEW(uint32_t, count);
    for (int64_t i = 0; i < count; i++) {
        indices[i] = (uint32_t)(roll(d, limit) * factor);
    }
    return indices;
}

static bag_list roll_bags(dice *d, bool is_weighted, int64_t term_factor)
{
    uint32_t *ends = roll_indices(d, BAGS, 5, 1);
    for (int bag = 1; bag < BAGS; bag++) {
        ends[bag] += ends[bag - 1];
    }
    const uint32_t *terms = roll_indices(d, ends[BAGS - 1], ROWS, term_factor);
    return (bag_list){BAGS, ends, terms, is_weighted ? roll_floats(d, ends[BAGS - 1]) : NULL};
}

static sb_matrix pool_twice(const kernel_set *kernels, dice *d, int64_t dim)
{
    sb_matrix table = matrix_of(roll_floats(d, ROWS * dim), ROWS, dim);
    sb_matrix out = padded(d, BAGS, 2 * dim);
    kernels->pool(matrix_columns(out, dim, dim), table, roll_bags(d, true, 1));
    kernels->pool(matrix_columns(out, 0, dim), table, roll_bags(d, false, 1));
    return out;
}

static sb_matrix move_rows(const kernel_set *kernels, dice *d, int64_t dim)
{
    sb_matrix in = padded(d, ROWS, dim);
    sb_matrix out = padded(d, ROWS, dim);
    const uint32_t *index = roll_indices(d, ROWS, ROWS, 1);
    kernels->gather(out, in, index, NULL);
    kernels->scatter_add(out, in, index);
    kernels->gather(out, out, NULL, roll_floats(d, ROWS));
    kernels->scatter_add(out, in, NULL);
    return out;
}

/* Later steps show the state that earlier ones left. */
static sb_matrix update_with_each_optimizer(const kernel_set *kernels, dice *d, int64_t dim)
{
    sb_matrix weights = matrix_of(roll_floats(d, ROWS * dim), ROWS, dim);
    const float *gradients = roll_floats(d, ROWS * dim);
    uint32_t rows[BAGS];
    for (uint32_t i = 0; i < BAGS; i++) {
        rows[i] = ROWS - BAGS + i;
    }
    for (sb_optimizer_type type = SB_OPTIMIZER_SGD; type <= SB_OPTIMIZER_ADAM; type++) {
        parameters p;
        MUST(parameters_create(&test_memory, type, ROWS, dim, &p));
        p.weights = weights;
        for (int64_t number = 1; number <= 2; number++) {
            optimizer_step step = optimizer_step_at(&(sb_optimizer){0, type, 0.1, 0.01}, number);
            row_gradients work = {rows, roll_bags(d, number == 1, dim), gradients,
                                  .sum = NEW(float, dim)};
            float squares[BAGS];
            kernels->square_rows(squares, dim, &work);
            work.mean_squares = number == 1 ? squares : NULL;
            kernels->update_rows(&p, &step, &work);
            kernels->update_all(&p, &step, gradients);
        }
    }
    return weights;
}

static sb_matrix interact_and_back(const kernel_set *kernels, dice *d, int64_t dim)
{
    enum { VECTORS = 5, PAIRS = VECTORS * (VECTORS - 1) / 2 };
    sb_matrix vectors = padded(d, VECTORS, dim);
    sb_matrix gradient = padded(d, VECTORS, dim);
    float *products = NEW(float, PAIRS);
    kernels->interact(products, vectors);
    kernels->interact_backward(gradient, products, vectors);
    return gradient;
}

static void pooling_agrees_with_the_reference(void)
{
    assert_sets_agree(pool_twice);
}

static void gather_and_scatter_agree_with_the_reference(void)
{
    assert_sets_agree(move_rows);
}

static void updates_agree_with_the_reference(void)
{
    assert_sets_agree(update_with_each_optimizer);
}

static void the_interaction_agrees_with_the_reference(void)
{
    assert_sets_agree(interact_and_back);
}

static void a_set_is_chosen_by_name_if_the_processor_has_it(void)
{
    const char *const names[] = {"reference", "avx2", "avx512"};
    kernel_level level = KERNELS_REFERENCE;
    for (kernel_level wanted = KERNELS_REFERENCE; wanted <= KERNELS_AVX512; wanted++) {
        if (wanted <= kernels_best_level()) {
            MUST(kernels_choose_level(names[wanted], &level));
            CU_ASSERT_STRING_EQUAL(kernels_at(level)->name, names[wanted]);
        } else {
            ASSERT_REFUSED(kernels_choose_level(names[wanted], &level), "cannot run");
        }
    }
    MUST(kernels_choose_level(NULL, &level));
    CU_ASSERT_EQUAL(level, kernels_best_level());
    ASSERT_REFUSED(kernels_choose_level("sse", &level), "not one of reference, avx2, avx512");
}

const CU_TestInfo KERNEL_TESTS[] = {
    TEST(pooling_agrees_with_the_reference),
    TEST(gather_and_scatter_agree_with_the_reference),
    TEST(updates_agree_with_the_reference),
    TEST(the_interaction_agrees_with_the_reference),
    TEST(a_set_is_chosen_by_name_if_the_processor_has_it),
    CU_TEST_INFO_NULL,
};
