/* The preset models against the reference, their starting weights, and what surrounds a model. */
#include <math.h>
#include <omp.h>

#include "base/writer.h"
#include "job/optimizer.h"
#include "nn/logits.h"
#include "nn/products/blas.h"
#include "support/dense_rig.h"

#define EQUAL_DIMS \
    "tables: [{name: a, rows: 1, dim: 5, features: [x, y]}, {name: b, rows: 1, dim: 5}]\n"
#define OTHER_DIMS "tables: [{name: a, rows: 1, dim: 3}, {name: b, rows: 1, dim: 9}]\n"
#define TWO_LABELS "data: {label: [clicked, {column: bought, weight: 3}]}\n"

/* On two lanes of unequal blocks, with copies so cheap that layers are split. */
static void assert_model_is_right(const char *job_text, int64_t dense_inputs)
{
    enum { SAMPLES = 45, BATCHES = 8 };
    executor_options options = {{2, .grain = 1}, .finds_groups = true, .block_rows = 7};
    dense_rig *r = new_rig(job_text, (rig_options){1, kernels_best_level(), options,
                                                   .unnamed_dense_inputs = dense_inputs});
    r->products->products_per_copy = 0;
    for (int batch = 0; batch < BATCHES; batch++) {
        dense_batch b =
            rig_batch(r, SAMPLES, random_groupings(&r->dice, SAMPLES, rig_input_count(r)));
        CU_ASSERT(rig_agrees(r, &b, FOR_GRADIENTS));
        CU_ASSERT(rig_agrees(r, &b, FOR_SCORES));
        CU_ASSERT_EQUAL(r->executor.division.lane_count, 2);
        rig_update(r);
    }
}

static void dlrm_agrees_with_the_reference(void)
{
    assert_model_is_right(EQUAL_DIMS "model: {type: dlrm, bottom: [7, 5], top: [9, 4, 1]}", 3);
    assert_model_is_right(EQUAL_DIMS "model: {type: dlrm, top: [1]}", 0);
    assert_model_is_right(
        TWO_LABELS EQUAL_DIMS "model: {type: dlrm, bottom: [5], top: [6, 1], precision: bf16}", 2);
}

static void dcn_agrees_with_the_reference(void)
{
    assert_model_is_right(
        OTHER_DIMS "model: {type: dcn, bottom: [6], top: [8, 1], cross_layers: 3, cross_rank: 4}",
        2);
    assert_model_is_right(OTHER_DIMS "model: {type: dcn, top: [1], cross_layers: 1, cross_rank: 1}",
                          0);
    assert_model_is_right(TWO_LABELS OTHER_DIMS "model: {type: dcn, top: [5, 1]}", 0);
    assert_model_is_right(
        OTHER_DIMS "model: {type: dcn, bottom: [2], top: [3, 1], cross_layers: 2}", 1);
    assert_model_is_right(
        OTHER_DIMS "model: {type: dcn, top: [3, 1], cross_layers: 2, precision: bf16}", 0);
}

static void dropout_is_for_the_top_layers_in_training(void)
{
    assert_model_is_right(
        OTHER_DIMS "model: {type: dcn, bottom: [4], top: [30, 20, 1], dropout: 0.5}", 2);
}

/* As a recording has them. */
static void a_graph_reads_dense_inputs_that_have_no_names(void)
{
    assert_model_is_right(OTHER_DIMS "model: {type: graph, heads: [{inputs: [b, dense, a]}]}", 4);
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

static sb_status lay_out(const char *job_text, int64_t dense_inputs, model **m)
{
    const sb_job *job = NULL;
    MUST(job_parse(&test_memory, "job.yaml", span_of(job_text), NULL, &job));
    return model_of_job(&test_memory, job, dense_inputs, m);
}

static double deviation(const dense_tensor *t)
{
    double squares = 0;
    for (int64_t i = 0; i < t->rows * t->columns; i++) {
        squares += pow(t->weights.data[i], 2);
    }
    return sqrt(squares / (double)(t->rows * t->columns));
}

static void layers_start_as_pytorchs_do(void)
{
    model *m = NULL;
    MUST(lay_out(OTHER_DIMS
                 "model: {type: dcn, bottom: [288], top: [1], cross_layers: 1, cross_rank: 100}",
                 75, &m));
    MUST(model_allocate(&test_memory, m, &REFERENCE_KERNELS, 3));
    const dense_tensor *bottom = m->graph.tensors.first;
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
        model *m = NULL;
        ASSERT_REFUSED(lay_out(cases[i].job, cases[i].dense_inputs, &m), cases[i].fragment);
    }
}

/* Each block reads the one before, or the feature that all the tables have. */
typedef struct expert_chain {
    int tables;
    int blocks;
} expert_chain;

static bool write_expert_chain(FILE *to, const void *subject)
{
    const expert_chain *chain = subject;
    fputs("tables:\n", to);
    for (int i = 0; i < chain->tables; i++) {
        fprintf(to, "- {name: t%d, rows: 1, dim: 1, features: [b0]}\n", i);
    }
    fprintf(to, "model:\n  type: graph\n  heads: [{inputs: b%d}]\n  blocks:\n", chain->blocks);
    for (int i = 0; i < chain->blocks; i++) {
        fprintf(to, "  - {name: b%d, type: experts, inputs: b%d, count: 255, widths: [1]}\n", i + 1,
                i);
    }
    return true;
}

static sb_status lay_out_experts(expert_chain chain)
{
    span job;
    MUST(write_to_text(&test_memory, write_expert_chain, &chain, &job));
    return lay_out(job.data, 0, &(model *){NULL});
}

/* 255 experts and a gate are 256 layers, and read 256 times the inputs, and 255 more. */
static void experts_are_refused_past_their_limits(void)
{
    MUST(lay_out_experts((expert_chain){1, 64}));
    ASSERT_REFUSED(lay_out_experts((expert_chain){1, 65}), "more than 16384 layers");
    MUST(lay_out_experts((expert_chain){4095, 1}));
    ASSERT_REFUSED(lay_out_experts((expert_chain){4096, 1}), "more than 1048576 inputs");
}

static void the_loss_of_a_huge_logit_is_finite(void)
{
    CU_ASSERT_EQUAL(LOSSES[LOSS_LOGISTIC].loss(-5000, 1), 5000);
    CU_ASSERT_EQUAL(LOSSES[LOSS_LOGISTIC].loss(5000, 1), 0);
    CU_ASSERT(isfinite((float)LOSSES[LOSS_POISSON].link(5000)));
    CU_ASSERT_EQUAL(LOSSES[LOSS_POISSON].loss(-5000, 0), 0);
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

static model *model_with(const char *keys)
{
    const char *text = NULL;
    const sb_job *job = NULL;
    model *m = NULL;
    MUST(arena_print(&test_memory, &text,
                     "tables: [{name: a, rows: 1, dim: 8}]\nmodel: {type: graph, %s}", keys));
    MUST(job_parse(&test_memory, "job", span_of(text), NULL, &job));
    MUST(model_of_job(&test_memory, job, 0, &m));
    return m;
}

static bool warns_only_of(const char *keys, const char *fragment)
{
    name_list warnings = model_with(keys)->warnings;
    return warnings.count == 1 && strstr(warnings.items[0], fragment);
}

static void habits_from_the_presets_get_a_warning_in_a_graph(void)
{
    CU_ASSERT(warns_only_of("heads: [{inputs: a, widths: [8, 1]}]", "job:2: head: widths end in"));
    CU_ASSERT(warns_only_of("dropout: 0.5, heads: [{inputs: a}]", "dropout has no effect"));
    CU_ASSERT_EQUAL(
        model_with("dropout: 0.5, heads: [{inputs: a, widths: [1, 8]}]")->warnings.count, 0);
}

/* A value and its gradient take 8 bytes for each unit and group. */
static void a_lanes_groups_fit_into_128_mib_or_a_block(void)
{
    int64_t groups = model_with("heads: [{inputs: a, widths: [4095]}]")->most_groups;
    CU_ASSERT_EQUAL(groups * 4096 * 8, 128 << 20);
    CU_ASSERT_EQUAL(model_with("heads: [{inputs: a, widths: [100000]}]")->most_groups, 512);
}

/* Each expert adds its one output and one logit of the gate, with their gradients. */
static void experts_are_charged_once_for_their_joined_inputs(void)
{
    double floats[2];
    for (int i = 0; i < COUNT_OF(floats); i++) {
        const char *keys = NULL;
        MUST(arena_print(&test_memory, &keys,
                         "blocks: [{name: b, type: mlp, inputs: a, widths: [100]}, "
                         "{name: e, type: experts, inputs: [a, b], widths: [1], count: %d}], "
                         "heads: [{inputs: e}]",
                         2 + i));
        floats[i] = model_load(model_with(keys)).sample_floats;
    }
    CU_ASSERT_EQUAL(floats[1] - floats[0], 4);
}

static void the_update_is_shared_for_large_models_or_when_asked(void)
{
    dense_load medium = {.weights = 475000};
    CU_ASSERT(!dense_is_shared(&medium, 64, 1) && dense_is_shared(&medium, 2, 2));
    CU_ASSERT(!dense_is_shared(&(dense_load){.weights = 50000}, 1024, 128));
    CU_ASSERT(dense_is_shared(&(dense_load){.weights = 2e6}, 2, 1));
    CU_ASSERT(!dense_is_shared(&(dense_load){.weights = 2e6, .update = DENSE_UPDATE_WHOLE}, 2, 2));
    CU_ASSERT(dense_is_shared(&(dense_load){.weights = 9, .wire_dtype = SB_BF16}, 2, 1));
}

const CU_TestInfo MODEL_TESTS[] = {
    TEST(dlrm_agrees_with_the_reference),
    TEST(dcn_agrees_with_the_reference),
    TEST(dropout_is_for_the_top_layers_in_training),
    TEST(a_graph_reads_dense_inputs_that_have_no_names),
    TEST(the_rate_warms_up_and_then_decays),
    TEST(layers_start_as_pytorchs_do),
    TEST(a_model_that_does_not_suit_its_inputs_is_refused),
    TEST(experts_are_refused_past_their_limits),
    TEST(the_loss_of_a_huge_logit_is_finite),
    TEST(slow_openblas_kernels_are_named_with_the_remedy),
    TEST(products_of_threads_that_run_at_once_are_right),
    TEST(openblas_leaves_the_callers_openmp_threads_as_they_were),
    TEST(habits_from_the_presets_get_a_warning_in_a_graph),
    TEST(a_lanes_groups_fit_into_128_mib_or_a_block),
    TEST(experts_are_charged_once_for_their_joined_inputs),
    TEST(the_update_is_shared_for_large_models_or_when_asked),
    CU_TEST_INFO_NULL,
};
