/* The dense models: logits against the reference, and gradients against its finite differences. */
#include <math.h>
#include <omp.h>

#include "job/optimizer.h"
#include "nn/executor.h"
#include "nn/logits.h"
#include "nn/products/blas.h"
#include "support/harness.h"
#include "support/reference_model.h"

/* Enough for two lanes, of unequal blocks. */
enum { SAMPLES = 33, BLOCK_SAMPLES = 7 };
static float LABELS[SAMPLES] = {1, 0, 0, 1, 1, 0, [16] = 1, 1, [30] = 1};

#define EQUAL_DIMS \
    "tables: [{name: a, rows: 1, dim: 5, features: [x, y]}, {name: b, rows: 1, dim: 5}]\n"
#define OTHER_DIMS "tables: [{name: a, rows: 1, dim: 3}, {name: b, rows: 1, dim: 9}]\n"

typedef struct rig {
    const sb_job *job;
    model *model;
    executor executor;
    samples samples;
    activation pooled;
    feature_rows *features;
} rig;

static sb_status build(const char *job_text, int64_t dense_inputs, rig *r)
{
    dice d = {.seed = 4};
    MUST(job_load(&test_memory, write_text("job.yaml", job_text), NULL, &r->job));
    SB_TRY(model_of_job(&test_memory, r->job, dense_inputs, &r->model));
    MUST(blas_prepare(2));
    MUST(model_allocate(&test_memory, r->model, kernels_at(kernels_best_level()), 3));
    const graph *g = &r->model->graph;
    int64_t width = (int64_t)model_load(r->model).input_floats / 2;
    r->pooled = (activation){matrix_of(roll_floats(&d, SAMPLES * width), SAMPLES, width),
                             matrix_of(roll_floats(&d, SAMPLES * width), SAMPLES, width)};
    r->features = NEW(feature_rows, g->feature_count);
    for (int64_t i = 0, first = 0; i < g->feature_count; first += g->nodes[i++]->width) {
        r->features[i].vectors =
            (activation){matrix_columns(r->pooled.value, first, g->nodes[i]->width),
                         matrix_columns(r->pooled.gradient, first, g->nodes[i]->width)};
    }
    r->samples = (samples){
        SAMPLES, .dense = matrix_of(roll_floats(&d, SAMPLES * dense_inputs), SAMPLES, dense_inputs),
        matrix_of(LABELS, SAMPLES, 1)};
    executor_options options = {{2, .grain = 1}, true, .block_rows = BLOCK_SAMPLES};
    return executor_init(&test_memory, r->model, options, &r->executor);
}

static const float *forward_and_back(rig *r)
{
    const float *gradients = NULL;
    MUST(executor_pack(&r->executor, r->model, FOR_GRADIENTS));
    MUST(executor_forward_and_back(&r->executor, &r->samples, r->features,
                                   (batch_place){SAMPLES, 0}, &gradients));
    return gradients;
}

static double logit_of(const rig *r, int64_t sample)
{
    range row = {sample, sample + 1};
    return reference_logit(r->job, &r->model->graph.tensors, matrix_rows(r->samples.dense, row),
                           matrix_rows(r->pooled.value, row));
}

static double reference_loss(const rig *r)
{
    double loss = 0;
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        double probability = 1 / (1 + exp(-logit_of(r, sample)));
        loss -= r->samples.weights[sample] *
                log(LABELS[sample] > 0 ? probability : 1 - probability) / SAMPLES;
    }
    return loss;
}

static void assert_slopes(const rig *r, float *values, const float *gradient, int64_t count)
{
    double *slopes = NEW(double, count);
    for (int64_t i = 0; i < count; i++) {
        float kept = values[i];
        float above = values[i] = kept + 1e-5F;
        double rise = reference_loss(r);
        float below = values[i] = kept - 1e-5F;
        rise -= reference_loss(r);
        values[i] = kept;
        slopes[i] = rise / ((double)above - below);
    }
    CU_ASSERT(all_close(gradient, slopes, count, 2e-6));
}

static void assert_model_is_right(const char *job_text, int64_t dense_inputs)
{
    dice d = {.seed = 1};
    rig *r = NEW(rig, 1);
    MUST(build(job_text, dense_inputs, r));
    for (const dense_tensor *t = r->model->graph.tensors.first; t; t = t->next) {
        const float *noise = roll_floats(&d, t->rows * t->columns);
        for (int64_t i = 0; i < t->rows * t->columns; i++) {
            t->parameters.weights.data[i] += noise[i] / 4;
        }
    }
    r->samples.weights = roll_floats(&d, SAMPLES);
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        r->samples.weights[sample] = fabsf(r->samples.weights[sample]);
    }
    activation pooled = r->pooled;
    int64_t width = pooled.value.columns;
    const float *gradients = forward_and_back(r);
    CU_ASSERT_EQUAL(r->executor.lane_count, 2);
    CU_ASSERT_DOUBLE_EQUAL(gradients[r->model->graph.tensors.float_count], reference_loss(r), 1e-5);
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        CU_ASSERT_DOUBLE_EQUAL(r->executor.logits.data[sample], logit_of(r, sample), 1e-5);
        assert_slopes(r, matrix_row(pooled.value, sample), matrix_row(pooled.gradient, sample),
                      width);
    }
    for (const dense_tensor *t = r->model->graph.tensors.first; t; t = t->next) {
        assert_slopes(r, t->parameters.weights.data, gradients + t->offset, t->rows * t->columns);
    }
}

static void dlrm_matches_the_reference_and_its_finite_differences(void)
{
    assert_model_is_right(EQUAL_DIMS "model: {type: dlrm, bottom: [7, 5], top: [9, 4, 1]}", 3);
    assert_model_is_right(EQUAL_DIMS "model: {type: dlrm, top: [1]}", 0);
}

static void dcn_matches_the_reference_and_its_finite_differences(void)
{
    assert_model_is_right(
        OTHER_DIMS "model: {type: dcn, bottom: [6], top: [8, 1], cross_layers: 3, cross_rank: 4}",
        2);
    assert_model_is_right(OTHER_DIMS "model: {type: dcn, top: [1], cross_layers: 1, cross_rank: 1}",
                          0);
    assert_model_is_right(OTHER_DIMS "model: {type: dcn, top: [5, 1]}", 0);
    assert_model_is_right(
        OTHER_DIMS "model: {type: dcn, bottom: [2], top: [3, 1], cross_layers: 2}", 1);
}

static void dropout_keeps_the_mean_and_drops_the_stated_share(void)
{
    enum { ROWS = 200, COLUMNS = 100, COUNT = ROWS * COLUMNS };
    float *values = NEW(float, COUNT);
    for (int i = 0; i < COUNT; i++) {
        values[i] = 3;
    }
    kernels_at(kernels_best_level())
        ->dense.drop_out(as_typed(matrix_of(values, ROWS, COLUMNS)),
                         (dropout_mask){.rate = 0.25, .stream = 1});
    int dropped = 0;
    int dropped_twice = 0;
    for (int i = 0; i < COUNT; i++) {
        CU_ASSERT(values[i] == 0 || fabsf(values[i] - 4) < 1e-6);
        dropped += values[i] == 0;
        dropped_twice += values[i] == 0 && values[(i + COLUMNS) % COUNT] == 0;
    }
    CU_ASSERT_DOUBLE_EQUAL(dropped, COUNT / 4.0, 200);
    CU_ASSERT_DOUBLE_EQUAL(dropped_twice, COUNT / 16.0, 150);
}

/* The masks stay the same until the model is updated. */
static void the_gradient_under_dropout_is_that_of_its_loss(void)
{
    rig *r = NEW(rig, 1);
    MUST(build(OTHER_DIMS "model: {type: dcn, top: [30, 20, 1], dropout: 0.5}", 0, r));
    const dense_tensor *bias = r->model->graph.tensors.first->next;
    double *gradient = as_doubles(forward_and_back(r) + bias->offset, bias->rows);
    double squares = 0;
    float losses[2];
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < bias->rows; i++) {
            bias->parameters.weights.data[i] += (float)((side ? -0.4 : 0.2) * gradient[i]);
            squares += side ? 0 : gradient[i] * gradient[i];
        }
        losses[side] = forward_and_back(r)[r->model->graph.tensors.float_count];
    }
    CU_ASSERT_DOUBLE_EQUAL((losses[0] - losses[1]) / (0.4 * squares), 1, 0.05);
    float trained = r->executor.logits.data[0];
    MUST(executor_pack(&r->executor, r->model, FOR_SCORES));
    MUST(executor_forward(&r->executor, &r->samples, r->features));
    CU_ASSERT(fabsf(trained - r->executor.logits.data[0]) > 1e-3);
    CU_ASSERT_DOUBLE_EQUAL(r->executor.logits.data[0], logit_of(r, 0), 1e-5);
}

static void the_rate_warms_up_and_then_decays(void)
{
    schedule linear_decay = schedule_over((schedule){2, DECAY_LINEAR, .decay_to = 0.2}, 6);
    schedule cosine_decay = {.decay = DECAY_COSINE, .decay_steps = 3};
    const double expected[][2] = {{0.5, 1}, {1, 0.75}, {1, 0.25}, {0.8, 0},
                                  {0.6, 0}, {0.4, 0},  {0.2, 0},  {0.2, 0}};
    for (int64_t step = 1; step <= COUNT_OF(expected); step++) {
        CU_ASSERT_DOUBLE_EQUAL(schedule_lr_scale(&linear_decay, step), expected[step - 1][0],
                               1e-12);
        CU_ASSERT_DOUBLE_EQUAL(schedule_lr_scale(&cosine_decay, step), expected[step - 1][1],
                               1e-12);
    }
}

static double deviation(const dense_tensor *t)
{
    double squares = 0;
    for (int64_t i = 0; i < t->rows * t->columns; i++) {
        squares += pow(t->parameters.weights.data[i], 2);
    }
    return sqrt(squares / (double)(t->rows * t->columns));
}

static void layers_start_as_pytorchs_do(void)
{
    rig *r = NEW(rig, 1);
    MUST(build(OTHER_DIMS
               "model: {type: dcn, bottom: [288], top: [1], cross_layers: 1, cross_rank: 100}",
               75, r));
    const dense_tensor *bottom = r->model->graph.tensors.first;
    const dense_tensor *down = bottom->next->next;
    CU_ASSERT_DOUBLE_EQUAL(deviation(bottom), 1 / sqrt(3 * 75), 0.001);
    CU_ASSERT_DOUBLE_EQUAL(deviation(bottom->next), 1 / sqrt(3 * 75), 0.01);
    CU_ASSERT_DOUBLE_EQUAL(deviation(down), sqrt(2.0 / (300 + 100)), 0.001);
    CU_ASSERT_EQUAL(deviation(down->next->next), 0);
}

static void a_model_that_does_not_suit_its_inputs_is_refused(void)
{
    const struct {
        const char *job;
        int64_t dense_inputs;
        const char *fragment;
    } cases[] = {
        {OTHER_DIMS "model: {top: [1]}", 0, "job.yaml:2: model: dlrm needs one dim"},
        {EQUAL_DIMS "model: {bottom: [4], top: [1]}", 2, "bottom to end in the tables' dim, 5"},
        {EQUAL_DIMS "model: {bottom: [5], top: [1]}", 0, "no dense inputs"},
        {EQUAL_DIMS "model: {top: [1]}", 2, "need a bottom MLP"},
        {EQUAL_DIMS "model: {top: [1000000, 1000000, 1]}", 0, "more than 2147483646 weights"},
        {"tables: [{name: a, rows: 1, dim: 2}]\nmodel: {top: [1]}", 0, "two vectors"},
    };
    for (int i = 0; i < COUNT_OF(cases); i++) {
        ASSERT_REFUSED(build(cases[i].job, cases[i].dense_inputs, NEW(rig, 1)), cases[i].fragment);
    }
}

static void the_loss_of_a_huge_logit_is_finite(void)
{
    CU_ASSERT_EQUAL(loss_of(-5000, 1), 5000);
    CU_ASSERT_EQUAL(loss_of(5000, 1), 0);
}

static void slow_openblas_kernels_are_named_with_the_remedy(void)
{
    CU_ASSERT_STRING_EQUAL(blas_better_core("PRESCOTT", BLAS_AVX2), "Haswell");
    CU_ASSERT_STRING_EQUAL(blas_better_core("Zen", BLAS_AVX512), "SkylakeX");
    CU_ASSERT_PTR_NULL(blas_better_core("Zen", BLAS_AVX2));
    CU_ASSERT_PTR_NULL(blas_better_core("Nehalem", BLAS_BASELINE));
    CU_ASSERT_PTR_NULL(blas_better_core("SapphireRapids", BLAS_AVX512));
}

/* The next two tests matter most with OpenBLAS's serial or OpenMP build in LD_LIBRARY_PATH. */
static void products_of_threads_that_run_at_once_are_right(void)
{
    enum { THREADS = 4, SIDE = 104, ROUNDS = 100 };
    float *all = NEW(float, (int64_t)THREADS * 2 * SIDE * SIDE);
    int wrong = 0;
    MUST(blas_prepare(THREADS));
#pragma omp parallel for num_threads(THREADS) reduction(+ : wrong)
    for (int64_t thread = 0; thread < THREADS; thread++) {
        sb_matrix square = matrix_of(all + thread * 2 * SIDE * SIDE, SIDE, SIDE);
        sb_matrix product = matrix_of(matrix_row(square, SIDE), SIDE, SIDE);
        for (int i = 0; i < SIDE * SIDE; i++) {
            square.data[i] = (float)thread;
        }
        for (int round = 0; round < ROUNDS; round++) {
            blas_multiply(product, square, AS_IT_IS, square, TRANSPOSED, 0);
            wrong += matrix_row(product, SIDE - 1)[SIDE - 1] != (float)(SIDE * thread * thread);
        }
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

static void openblas_leaves_the_callers_openmp_threads_as_they_were(void)
{
    int before = omp_get_max_threads();
    omp_set_num_threads(3);
    MUST(blas_prepare(1));
    CU_ASSERT_EQUAL(omp_get_max_threads(), 3);
    omp_set_num_threads(before);
}

const CU_TestInfo MODEL_TESTS[] = {
    TEST(dlrm_matches_the_reference_and_its_finite_differences),
    TEST(dcn_matches_the_reference_and_its_finite_differences),
    TEST(dropout_keeps_the_mean_and_drops_the_stated_share),
    TEST(the_gradient_under_dropout_is_that_of_its_loss),
    TEST(the_rate_warms_up_and_then_decays),
    TEST(layers_start_as_pytorchs_do),
    TEST(a_model_that_does_not_suit_its_inputs_is_refused),
    TEST(the_loss_of_a_huge_logit_is_finite),
    TEST(slow_openblas_kernels_are_named_with_the_remedy),
    TEST(products_of_threads_that_run_at_once_are_right),
    TEST(openblas_leaves_the_callers_openmp_threads_as_they_were),
    CU_TEST_INFO_NULL,
};
