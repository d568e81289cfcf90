/* Each vector kernel set that this processor has, against the portable one, on every dim that
 * meets a different mix of tiles. The portable set is itself checked by the suites on ranks. */
#include "kernel/kernels.h"

#include "base/bf16.h"
#include "kernel/trial.h"
#include "support/harness.h"

enum { ROWS = 40, BAGS = 25, PADDING = 3, MAX_TESTED_DIM = 273 };

/* Runs a kernel on seeded input, and returns all the memory that it was given to write. */
typedef sb_matrix kernel_run(const kernel_set *kernels, dice *d, int64_t dim);

static void assert_sets_agree(kernel_run *run)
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
    return (bag_list){BAGS, ends, terms,
                      .weights = is_weighted ? roll_floats(d, ends[BAGS - 1]) : NULL};
}

static parameters roll_table(dice *d, sb_optimizer_type type, sb_dtype dtype, int64_t dim)
{
    parameters p;
    const float *weights = roll_floats(d, ROWS * dim);
    MUST(parameters_create(&test_memory, type, dtype, ROWS, dim, &p));
    if (p.bf16) {
        bf16_narrow_all(p.bf16, weights, ROWS * dim);
    } else {
        memcpy(p.weights.data, weights, (size_t)(ROWS * dim) * sizeof *weights);
    }
    return p;
}

/* An output with no padding can be streamed if its dim allows. */
static sb_matrix pool_every_way(const kernel_set *kernels, dice *d, int64_t dim, sb_matrix out)
{
    for (int way = 0; way < 4; way++) {
        parameters table = roll_table(d, SB_OPTIMIZER_SGD, way / 2 ? SB_BF16 : SB_FP32, dim);
        range bags = {way, BAGS};
        kernels->pool(matrix_rows(matrix_columns(out, way * dim, dim), bags), &table,
                      bag_list_slice(roll_bags(d, way % 2, 1), bags), STREAMED);
    }
    return out;
}

static sb_matrix pool_padded(const kernel_set *kernels, dice *d, int64_t dim)
{
    return pool_every_way(kernels, d, dim, padded(d, BAGS, 4 * dim));
}

static sb_matrix pool_streamed(const kernel_set *kernels, dice *d, int64_t dim)
{
    return pool_every_way(kernels, d, dim,
                          matrix_of(roll_floats(d, dim * BAGS * 4), BAGS, 4 * dim));
}

/* The second list has as many terms as bags too, but its last two bags have none and two. */
static sb_matrix pool_a_term_for_each_bag(const kernel_set *kernels, dice *d, int64_t dim)
{
    parameters table = roll_table(d, SB_OPTIMIZER_SGD, SB_FP32, dim);
    sb_matrix out = padded(d, BAGS, 2 * dim);
    uint32_t ends[BAGS];
    for (uint32_t bag = 0; bag < BAGS; bag++) {
        ends[bag] = bag + 1;
    }
    bag_list all = {BAGS, ends, .terms = roll_indices(d, BAGS, ROWS, 1)};
    range bags = {dim % 3, BAGS};
    for (int way = 0; way < 2; way++) {
        ends[BAGS - 2] -= (uint32_t)way;
        kernels->pool(matrix_rows(matrix_columns(out, way * dim, dim), bags), &table,
                      bag_list_slice(all, bags), CACHED);
    }
    return out;
}

static sb_matrix move_rows(const kernel_set *kernels, dice *d, int64_t dim)
{
    sb_matrix in = padded(d, ROWS, dim);
    sb_matrix out = padded(d, ROWS, dim);
    sb_matrix streamed = matrix_of(roll_floats(d, ROWS * dim), ROWS, dim);
    const uint32_t *index = roll_indices(d, ROWS, ROWS, 1);
    kernels->gather(streamed, in, index, NULL, STREAMED);
    kernels->gather(out, streamed, index, NULL, STREAMED);
    kernels->scatter_add(out, in, index);
    kernels->gather(out, out, NULL, roll_floats(d, ROWS), CACHED);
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
        MUST(parameters_create(&test_memory, type, SB_FP32, ROWS, dim, &p));
        p.weights = weights;
        for (int64_t number = 1; number <= 3; number++) {
            optimizer_step step = optimizer_step_at(
                &(sb_optimizer){0, type, 0.1, 0.01, .weight_decay = number == 2 ? 0.5 : 0}, number,
                1);
            row_gradients work = {rows, roll_bags(d, number == 1, dim), gradients,
                                  .sum = NEW(float, 2 * dim)};
            float squares[BAGS];
            kernels->square_rows(squares, dim, &work);
            work.mean_squares = number == 1 ? squares : NULL;
            kernels->update_rows(&p, &step, &work);
            kernels->update_all(&p, &step, gradients, (range){number, ROWS});
        }
    }
    return weights;
}

static void pooling_agrees_with_the_reference(void)
{
    assert_sets_agree(pool_padded);
    assert_sets_agree(pool_streamed);
    assert_sets_agree(pool_a_term_for_each_bag);
}

/* Rows of whole numbers up to 127 are the same in all three types. */
static void assert_pools_at_addresses(const kernel_set *kernels, dice *d, int64_t dim)
{
    parameters table = roll_table(d, SB_OPTIMIZER_SGD, SB_FP32, dim);
    uint16_t *halves = NEW(uint16_t, ROWS * dim);
    int8_t *bytes = NEW(int8_t, ROWS * dim);
    for (int64_t i = 0; i < ROWS * dim; i++) {
        bytes[i] = (int8_t)(roll(d, 255) - 127);
        table.weights.data[i] = bytes[i];
        halves[i] = bf16_nearest(bytes[i]);
    }
    bag_list bags = roll_bags(d, dim % 3, 1);
    sb_matrix expected = padded(&(dice){0}, BAGS, dim);
    kernels->pool(expected, &table, bags, CACHED);
    const void *stored[] = {
        [ROW_FP32] = table.weights.data, [ROW_BF16] = halves, [ROW_INT8] = bytes};
    for (row_type type = ROW_FP32; type <= ROW_INT8; type++) {
        const void **addresses = NEW(const void *, bags.ends[BAGS - 1]);
        for (int64_t i = 0; i < bags.ends[BAGS - 1]; i++) {
            addresses[i] = (const char *)stored[type] + bags.terms[i] * dim * (4 >> type);
        }
        sb_matrix actual = padded(&(dice){0}, BAGS, dim);
        int64_t count = BAGS * actual.stride;
        kernels->pool_at(actual, addresses, type, bags);
        CU_ASSERT(all_close(actual.data, as_doubles(expected.data, count), count, 0));
    }
}

static void rows_at_addresses_pool_to_the_same_bits_as_a_table(void)
{
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        for (int64_t dim = 1; dim <= MAX_TESTED_DIM; dim++) {
            assert_pools_at_addresses(kernels_at(level), &(dice){.seed = (uint64_t)dim}, dim);
            arena_release(&test_memory);
        }
    }
}

static void gather_and_scatter_agree_with_the_reference(void)
{
    assert_sets_agree(move_rows);
}

static void updates_agree_with_the_reference(void)
{
    assert_sets_agree(update_with_each_optimizer);
}

static sb_optimizer adam_with(double beta1, double beta2, double eps)
{
    return (sb_optimizer){0,   SB_OPTIMIZER_ADAM, 0.1,
                          eps, .has_betas = true, .betas = {beta1, beta2}};
}

/* Steps one row, by each of the two kernels in turn, beside Adam as its paper writes it. */
static void assert_adam_is_right(const kernel_set *kernels, sb_optimizer adam, const double *betas)
{
    enum { DIM = 37, STEPS = 6 };
    dice d = {.seed = 1};
    parameters p = roll_table(&d, SB_OPTIMIZER_ADAM, SB_FP32, DIM);
    double *w = as_doubles(p.weights.data, DIM);
    double m[DIM] = {0};
    double v[DIM] = {0};
    for (int t = 1; t <= STEPS; t++) {
        const float *g = roll_floats(&d, DIM);
        optimizer_step step = optimizer_step_at(&adam, t, 1);
        const uint32_t zero = 0;
        const uint32_t one = 1;
        float sum[2 * DIM];
        if (t % 2) {
            kernels->update_all(&p, &step, g, (range){0, 1});
        } else {
            kernels->update_rows(&p, &step,
                                 &(row_gradients){&zero, {1, &one, .terms = &zero}, g, .sum = sum});
        }
        for (int i = 0; i < DIM; i++) {
            m[i] = betas[0] * m[i] + (1 - betas[0]) * g[i];
            v[i] = betas[1] * v[i] + (1 - betas[1]) * g[i] * g[i];
            w[i] -= adam.lr * m[i] / (1 - pow(betas[0], t)) /
                    (sqrt(v[i] / (1 - pow(betas[1], t))) + adam.eps);
        }
    }
    CU_ASSERT(all_close(p.weights.data, w, DIM, 1e-5));
}

static void adam_uses_its_betas_or_the_defaults(void)
{
    const double betas[][2] = {{0.9, 0.999}, {0.5, 0.7}, {0, 0.9},
                               {0.9, 0},     {0, 0},     {1 - 1e-9, 1 - 1e-12}};
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        for (int i = 0; i < COUNT_OF(betas); i++) {
            sb_optimizer adam = adam_with(betas[i][0], betas[i][1], 0.01);
            assert_adam_is_right(kernels_at(level), adam, betas[i]);
            adam.has_betas = false;
            assert_adam_is_right(kernels_at(level), adam, betas[0]);
        }
    }
}

/* A large gradient and then zeros leave a large mean over a vanishing square. */
static void adam_overflows_only_in_steps_that_are_called_risky(void)
{
    const double betas[] = {0, 0.5, 0.9, 0.999, 1 - 1e-12};
    const double eps[] = {1e-8, 1e-30};
    int overflows = 0;
    for (int i = 0; i < 5 * 5 * 2; i++) {
        sb_optimizer adam = adam_with(betas[i % 5], betas[i / 5 % 5], eps[i / 25]);
        parameters p = roll_table(&(dice){0}, SB_OPTIMIZER_ADAM, SB_FP32, 1);
        for (int t = 1; t <= 200 && isfinite(p.weights.data[0]); t++) {
            float gradient = t == 1 ? 0x1p48F : 0;
            optimizer_step step = optimizer_step_at(&adam, t, 1);
            kernels_at(kernels_best_level())->update_all(&p, &step, &gradient, (range){0, 1});
            CU_ASSERT(isfinite(p.weights.data[0]) || rate_is_risky(&step));
        }
        overflows += !isfinite(p.weights.data[0]);
    }
    CU_ASSERT(overflows > 0 && !gradient_is_risky(0x1p48, 1));
    const sb_optimizer usual[] = {adam_with(0.9, 0.999, 1e-30), adam_with(0.9, 0, 1e-8)};
    for (int i = 0; i < COUNT_OF(usual); i++) {
        optimizer_step step = optimizer_step_at(&usual[i], 1, 1);
        CU_ASSERT_FALSE(rate_is_risky(&step));
    }
}

/* The padding holds a larger value still. */
static void gather_tells_the_largest_magnitude_that_it_wrote(void)
{
    const float values[] = {-3, INFINITY, -INFINITY, NAN, -NAN};
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        for (int64_t dim = 1; dim <= MAX_TESTED_DIM; dim++) {
            dice d = {.seed = (uint64_t)dim};
            sb_matrix out = matrix_of(roll_floats(&d, ROWS * dim), ROWS, dim);
            for (int i = 0; i < COUNT_OF(values); i++) {
                sb_matrix in = padded(&d, ROWS, dim);
                in.data[dim] = 9;
                matrix_row(in, roll(&d, ROWS))[roll(&d, dim)] = values[i];
                float largest = kernels_at(level)->gather(out, in, NULL, NULL, (caching)(i % 2));
                CU_ASSERT(isnan(values[i]) ? isnan(largest) : largest == fabsf(values[i]));
            }
            arena_release(&test_memory);
        }
    }
}

/* Sweeps three features in two ranges of rows. The second has no inverse index. */
static void assert_sweep_matches_passes(const kernel_set *kernels, int64_t dim, int64_t last_dim)
{
    dice d = {.seed = (uint64_t)dim};
    sb_matrix samples = padded(&d, ROWS, 2 * dim + last_dim);
    swept_feature features[3];
    float *scales = NEW(float, ROWS);
    for (int64_t i = 0; i < ROWS; i++) {
        scales[i] = 0.3F;
    }
    for (int64_t i = 0; i < 3; i++) {
        features[i] = (swept_feature){i * dim, i < 2 ? dim : last_dim,
                                      i == 1 ? NULL : roll_indices(&d, ROWS, BAGS, 1),
                                      NEW(float, ROWS *max64(dim, last_dim))};
    }
    matrix_row(samples, roll(&d, BAGS))[dim + roll(&d, dim)] = -1000;
    swept_list all = {features, 3};
    caching how = dim == last_dim ? STREAMED : CACHED;
    CU_ASSERT(kernels->sweep(samples, (range){0, BAGS}, all, *scales, how) == 1000 * *scales);
    kernels->sweep(samples, (range){BAGS, ROWS}, all, *scales, how);
    for (const swept_feature *f = features; f < features + 3; f++) {
        sb_matrix expected = matrix_of(NEW(float, ROWS * f->dim), ROWS, f->dim);
        sb_matrix columns = matrix_columns(samples, f->column, f->dim);
        if (f->inverse) {
            kernels->scatter_add(expected, columns, f->inverse);
        } else {
            kernels->gather(expected, columns, NULL, scales, CACHED);
        }
        CU_ASSERT(memcmp(f->bags, expected.data, (size_t)(ROWS * f->dim) * sizeof(float)) == 0);
    }
    matrix_row(samples, 0)[samples.columns - 1] = NAN;
    CU_ASSERT(isnan(kernels->sweep(samples, (range){0, ROWS}, all, *scales, how)));
}

static void a_sweep_gives_the_same_bits_as_a_pass_for_each_feature(void)
{
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        for (int64_t dim = 1; dim <= 144; dim += dim < 32 ? 1 : 8) {
            assert_sweep_matches_passes(kernels_at(level), dim, dim);
            assert_sweep_matches_passes(kernels_at(level), dim, 20);
            arena_release(&test_memory);
        }
    }
}

static void bf16_rounds_to_the_nearest_and_ties_to_even(void)
{
    const float values[] = {1, 0x1.01p0F, 0x1.03p0F, -0x1.0101p0F, 0x1.ffp127F, -INFINITY};
    const uint16_t expected[] = {0x3f80, 0x3f80, 0x3f82, 0xbf81, 0x7f80, 0xff80};
    for (int i = 0; i < COUNT_OF(values); i++) {
        CU_ASSERT_EQUAL(bf16_nearest(values[i]), expected[i]);
    }
    float all_ones = 0;
    memset(&all_ones, 0xff, sizeof all_ones);
    CU_ASSERT(isnan(bf16_widen(bf16_nearest(all_ones))));
    CU_ASSERT_EQUAL(bf16_widen(0xc020), -2.5F);
}

/* Each step is a sixteenth of the gap between two bf16 numbers, which rounding to the nearest would
 * lose. After 64 of them a weight has a deviation of 2 gaps, and the mean of all of 0.03. */
static void small_updates_of_bf16_rows_add_up_on_average_and_alike_in_every_set(void)
{
    enum { DIM = 101, WEIGHTS = ROWS * DIM, STEPS = 64 };
    uint32_t counting[ROWS + 1];
    float ones[DIM];
    for (uint32_t i = 0; i < DIM; i++) {
        counting[i % (ROWS + 1)] = i % (ROWS + 1);
        ones[i] = 1;
    }
    row_gradients work = {counting,
                          {ROWS, counting + 1, .terms = NEW(uint32_t, ROWS)},
                          ones,
                          .sum = NEW(float, 2 * (int64_t)DIM)};
    const uint16_t *first = NULL;
    for (kernel_level level = KERNELS_REFERENCE; level <= kernels_best_level(); level++) {
        parameters p = roll_table(&(dice){0}, SB_OPTIMIZER_SGD, SB_BF16, DIM);
        for (int i = 0; i < WEIGHTS; i++) {
            p.bf16[i] = bf16_nearest(1.5F);
        }
        for (int64_t number = 1; number <= STEPS; number++) {
            kernels_at(level)->update_rows(&p, &(optimizer_step){.lr = 0x1p-11F, .number = number},
                                           &work);
        }
        double gaps = 0;
        double squares = 0;
        for (int i = 0; i < WEIGHTS; i++) {
            double moved = (1.5 - bf16_widen(p.bf16[i])) * 0x1p7;
            gaps += moved / WEIGHTS;
            squares += (moved - 4) * (moved - 4) / WEIGHTS;
        }
        CU_ASSERT_DOUBLE_EQUAL(gaps, 4, 0.12);
        CU_ASSERT_DOUBLE_EQUAL(squares, STEPS * 15.0 / 256, 0.4);
        first = first ? first : p.bf16;
        CU_ASSERT_EQUAL(memcmp(first, p.bf16, WEIGHTS * sizeof *first), 0);
    }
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
    TEST(rows_at_addresses_pool_to_the_same_bits_as_a_table),
    TEST(gather_and_scatter_agree_with_the_reference),
    TEST(gather_tells_the_largest_magnitude_that_it_wrote),
    TEST(a_sweep_gives_the_same_bits_as_a_pass_for_each_feature),
    TEST(updates_agree_with_the_reference),
    TEST(adam_uses_its_betas_or_the_defaults),
    TEST(adam_overflows_only_in_steps_that_are_called_risky),
    TEST(bf16_rounds_to_the_nearest_and_ties_to_even),
    TEST(small_updates_of_bf16_rows_add_up_on_average_and_alike_in_every_set),
    TEST(a_set_is_chosen_by_name_if_the_processor_has_it),
    CU_TEST_INFO_NULL,
};
