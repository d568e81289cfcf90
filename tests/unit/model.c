/* The dense models: logits against the reference, and gradients against its finite differences. */
#include <math.h>
#include <omp.h>

#include "job/optimizer.h"
#include "nn/blas.h"
#include "nn/ops/loss.h"
#include "support/harness.h"
#include "support/reference_model.h"

/* Enough for two lanes, of unequal blocks. */
enum { SAMPLES = 33, BLOCK_SAMPLES = 7 };
static float LABELS[SAMPLES] = {1, 0, 0, 1, 1, 0, [16] = 1, 1, [30] = 1};

#define EQUAL_DIMS \
    "tables: [{name: a, rows: 1, dim: 5, features: [x, y]}, {name: b, rows: 1, dim: 5}]\n"
#define OTHER_DIMS "tables: [{name: a, rows: 1, dim: 3}, {name: b, rows: 1, dim: 9}]\n"

typedef struct rig {
    table_set tables;
    model_request request;
    model model;
    sb_matrix dense;
    float *weights;
} rig;

static sb_status build(const char *job_text, int64_t dense_inputs, rig *r)
{
    const sb_job *job = NULL;
    sb_table *tables = NULL;
    MUST(job_load(&test_memory, write_text("job.yaml", job_text), NULL, &job));
    MUST(job_copy_tables(&test_memory, job, &tables));
    MUST(table_set_init(&test_memory, tables, job->tables.count, NULL, &r->tables));
    r->request = (model_request){&job->model, &r->tables, dense_inputs, &job->optimizer.dense};
    SB_TRY(model_declare(&test_memory, &r->request, &r->model));
    SB_TRY(blas_prepare(2));
    return model_allocate(&test_memory, &r->model, kernels_at(kernels_best_level()),
                          (team){2, .grain = 1}, 3);
}

static double logit_of(const rig *r, int64_t sample)
{
    return reference_logit(&r->request, &r->model.tensors, matrix_row(r->dense, sample),
                           matrix_row(model_pooled(&r->model).value, sample));
}

static double reference_loss(const rig *r)
{
    double loss = 0;
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        double probability = 1 / (1 + exp(-logit_of(r, sample)));
        loss -=
            r->weights[sample] * log(LABELS[sample] > 0 ? probability : 1 - probability) / SAMPLES;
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
    model *m = &r->model;
    MUST(build(job_text, dense_inputs, r));
    m->block_samples = BLOCK_SAMPLES;
    MUST(model_reserve(&test_memory, m, SAMPLES));
    CU_ASSERT_EQUAL(m->lane_count, 2);
    for (const dense_tensor *t = m->tensors.first; t; t = t->next) {
        const float *noise = roll_floats(&d, t->rows * t->columns);
        for (int64_t i = 0; i < t->rows * t->columns; i++) {
            t->parameters.weights.data[i] += noise[i] / 4;
        }
    }
    r->dense = matrix_of(roll_floats(&d, SAMPLES * dense_inputs), SAMPLES, dense_inputs);
    r->weights = roll_floats(&d, SAMPLES);
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        r->weights[sample] = fabsf(r->weights[sample]);
    }
    activation pooled = model_pooled(m);
    int64_t width = pooled.value.columns;
    REFERENCE_KERNELS.gather(pooled.value,
                             matrix_of(roll_floats(&d, SAMPLES * width), SAMPLES, width), NULL,
                             NULL, CACHED);

    const float *gradients = model_forward_and_back(
        m, &(samples){.dense = r->dense, .labels = matrix_of(LABELS, SAMPLES, 1), r->weights},
        (batch_place){SAMPLES, 0});
    CU_ASSERT_DOUBLE_EQUAL(gradients[m->tensors.float_count], reference_loss(r), 1e-5);
    for (int64_t sample = 0; sample < SAMPLES; sample++) {
        CU_ASSERT_DOUBLE_EQUAL(m->logits.value.data[sample], logit_of(r, sample), 1e-5);
        assert_slopes(r, matrix_row(pooled.value, sample), matrix_row(pooled.gradient, sample),
                      width);
    }
    for (const dense_tensor *t = m->tensors.first; t; t = t->next) {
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
    dropout_apply((dropout){.rate = 0.25, .stream = 1}, 0, matrix_of(values, ROWS, COLUMNS));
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
    dice d = {.seed = 2};
    rig *r = NEW(rig, 1);
    model *m = &r->model;
    MUST(build(OTHER_DIMS "model: {type: dcn, top: [30, 20, 1], dropout: 0.5}", 0, r));
    MUST(model_reserve(&test_memory, m, SAMPLES));
    sb_matrix pooled = model_pooled(m).value;
    memcpy(pooled.data, roll_floats(&d, SAMPLES * pooled.columns),
           SAMPLES * (size_t)pooled.columns * sizeof(float));
    const samples s = {.labels = matrix_of(LABELS, SAMPLES, 1)};
    const dense_tensor *bias = m->top.layers[0].bias;
    double *gradient = as_doubles(
        model_forward_and_back(m, &s, (batch_place){SAMPLES, 0}) + bias->offset, bias->rows);
    double squares = 0;
    float losses[2];
    for (int side = 0; side < 2; side++) {
        for (int64_t i = 0; i < bias->rows; i++) {
            bias->parameters.weights.data[i] += (float)((side ? -0.4 : 0.2) * gradient[i]);
            squares += side ? 0 : gradient[i] * gradient[i];
        }
        losses[side] =
            model_forward_and_back(m, &s, (batch_place){SAMPLES, 0})[m->tensors.float_count];
    }
    CU_ASSERT_DOUBLE_EQUAL((losses[0] - losses[1]) / (0.4 * squares), 1, 0.05);
    float trained = m->logits.value.data[0];
    model_forward(m, &s);
    CU_ASSERT(fabsf(trained - m->logits.value.data[0]) > 1e-3);
    CU_ASSERT_DOUBLE_EQUAL(m->logits.value.data[0], logit_of(r, 0), 1e-5);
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
    const cross_layer *cross = r->model.interaction.cross;
    CU_ASSERT_DOUBLE_EQUAL(deviation(r->model.bottom.layers[0].weight), 1 / sqrt(3 * 75), 0.001);
    CU_ASSERT_DOUBLE_EQUAL(deviation(r->model.bottom.layers[0].bias), 1 / sqrt(3 * 75), 0.01);
    CU_ASSERT_DOUBLE_EQUAL(deviation(cross->down.weight), sqrt(2.0 / (300 + 100)), 0.001);
    CU_ASSERT_EQUAL(deviation(cross->up.bias), 0);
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
        sb_matrix factor = matrix_of(all + thread * 2 * SIDE * SIDE, SIDE, SIDE);
        sb_matrix product = matrix_of(matrix_row(factor, SIDE), SIDE, SIDE);
        for (int i = 0; i < SIDE * SIDE; i++) {
            factor.data[i] = (float)thread;
        }
        for (int round = 0; round < ROUNDS; round++) {
            blas_multiply(product, factor, AS_IT_IS, factor, TRANSPOSED, 0);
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
