/* The executor on random graphs and groups, against the reference; and the work that groups save.
 */
#include <math.h>
#include <stdio.h>

#include "base/writer.h"
#include "nn/ops/split.h"
#include "support/dense_rig.h"
#include "support/random_graph.h"
#include "support/watched_products.h"

enum { GRAPHS = 120, BATCHES = 5 };

/* What the draws came to. */
typedef struct reach {
    int64_t grouped_instructions;
    int64_t grouped_in_blocks; /* of those, the ones with more rows than a block */
    int64_t split_layers;
    int64_t grouped_split_layers;
    int64_t layers_of_most_parts;
    int64_t sliced_nodes;
    int64_t bf16_gradients;
    int64_t runs_on_lanes[5];
    int64_t samples;
    int64_t left_out;
} reach;

/* The only instruction of several inputs that is no node's is the sum of a layer's parts. */
static void note_programs(const executor *e, reach *seen)
{
    seen->runs_on_lanes[e->lane_count]++;
    for (const program *p = e->lanes; p < e->lanes + e->lane_count; p++) {
        for (const instruction *i = p->first; i; i = i->next) {
            bool has_groups = is_grouped(i->domain);
            bool is_split = !i->operation->plan && i->input_count > 1;
            CU_ASSERT(e->options.finds_groups || !(has_groups || is_split));
            seen->grouped_instructions += has_groups;
            seen->grouped_in_blocks += has_groups && i->domain->row_count > e->options.block_rows;
            seen->split_layers += is_split;
            seen->grouped_split_layers += is_split && has_groups;
            seen->layers_of_most_parts += is_split && i->input_count == MAX_PARTS;
        }
        for (int64_t i = 0; i < e->model->graph.node_count; i++) {
            seen->sliced_nodes += p->values[i]->slices.count > 0;
        }
        for (const gradient *g = p->gradients; g; g = g->next) {
            seen->bf16_gradients += g->buffer.matrix.type == SB_BF16;
        }
    }
}

static rig_options draw_options(dice *d)
{
    static const int64_t block_rows[] = {1, 3, 7, 20, 40, USUAL_BLOCK_ROWS};
    rig_options options = {(uint64_t)roll(d, INT32_MAX), .executor.team.grain = 1};
    options.kernels = (kernel_level)roll(d, kernels_best_level() + 1);
    options.executor.team.size = roll(d, 2) ? 1 : 2 + (int)roll(d, 3);
    options.executor.finds_groups = roll(d, 6) > 0;
    options.executor.clip_pooled = roll(d, 6) ? 0 : 0.001;
    options.executor.block_rows = block_rows[roll(d, COUNT_OF(block_rows))];
    return options;
}

static dense_batch draw_batch(dense_rig *r, int64_t most_samples)
{
    dice *d = &r->dice;
    int64_t count = roll(d, 5) ? 3 + roll(d, most_samples - 2) : roll(d, 3);
    return rig_batch(r, count, random_groupings(d, count, rig_input_count(r)));
}

/* One executor gets batches of any shape and use. It is packed again only when it must be. */
static bool agrees_on_random_batches(dense_rig *r, int64_t most_samples, reach *seen)
{
    bool agrees = true;
    for (int batch = 0; agrees && batch < BATCHES; batch++) {
        model_use use = roll(&r->dice, 3) ? FOR_GRADIENTS : FOR_SCORES;
        bool updates = roll(&r->dice, 3) == 0;
        if (updates) {
            rig_update(r);
        }
        if (batch == 0 || updates || use != r->model->packed_for) {
            MUST(executor_pack(&r->executor, r->model, use));
        }
        dense_batch b = draw_batch(r, most_samples);
        reference_result expected = reference_model_pass(&r->reference, rig_request(r, &b, use));
        agrees = rig_gives(r, &b, use, expected);
        note_programs(&r->executor, seen);
        seen->samples += b.samples.count;
        seen->left_out += expected.left_out;
    }
    return agrees;
}

/* Layers as small as these are seldom worth splitting, unless copies are said to be cheap. */
static void assert_job_agrees(dice *d, const char *job, int64_t most_samples, reach *seen)
{
    dense_rig *r = new_rig(job, draw_options(d));
    if (roll(d, 4)) {
        r->products->products_per_copy = roll(d, 3) ? 0 : 3;
    }
    if (!agrees_on_random_batches(r, most_samples, seen)) {
        fprintf(stderr, "with seed %" PRIu64 " and this job:\n%s", d->seed, job);
        CU_FAIL("the executor differs from the reference");
    }
    arena_release(&test_memory);
}

static reach assert_random_graphs_agree(const char *precision_name, uint64_t first_seed)
{
    reach seen = {0};
    for (uint64_t seed = first_seed; seed < first_seed + GRAPHS; seed++) {
        dice d = {.seed = seed};
        assert_job_agrees(&d, random_graph_job(&d, precision_name), 112, &seen);
    }
    CU_ASSERT(seen.grouped_instructions > 1000 && seen.grouped_in_blocks > 100);
    CU_ASSERT(seen.split_layers > 100 && seen.grouped_split_layers > 20);
    CU_ASSERT(seen.layers_of_most_parts > 0);
    for (int lanes = 1; lanes < COUNT_OF(seen.runs_on_lanes); lanes++) {
        CU_ASSERT(seen.runs_on_lanes[lanes] > 10);
    }
    return seen;
}

static void random_graphs_agree_with_the_reference(void)
{
    reach seen = assert_random_graphs_agree("fp32", 0);
    CU_ASSERT(seen.left_out < seen.samples / 100);
    CU_ASSERT_EQUAL(seen.bf16_gradients, 0);
}

static void random_graphs_in_bf16_agree_with_the_reference_up_to_their_rounding(void)
{
    reach seen = assert_random_graphs_agree("bf16", 1000000);
    CU_ASSERT(seen.left_out < seen.samples / 3);
    CU_ASSERT(seen.bf16_gradients > 100);
}

/* A random graph seldom has a dot block with enough shared vectors to be cut in slices. */
static void dot_blocks_of_many_vectors_agree_with_the_reference(void)
{
    reach seen = {0};
    for (uint64_t seed = 0; seed < GRAPHS / 2; seed++) {
        const char *job = NULL;
        MUST(arena_print(
            &test_memory, &job,
            "data: {label: [clicked, bought], dense: [x, y]}\n"
            "tables: [{name: t, rows: 1, dim: 2, features: [a, b, c, d, e, f, g]}]\n"
            "model:\n"
            "  type: graph\n"
            "  precision: %s\n"
            "  blocks: [{name: tower, type: mlp, inputs: [g], widths: [2]},\n"
            "           {name: pairs, type: dot, inputs: [a, b, tower, c, dense, d, e, f]}]\n"
            "  heads: [{label: clicked, inputs: [a, pairs, y], widths: [3]},\n"
            "          {label: bought, inputs: [pairs]}]\n",
            seed % 2 ? "bf16" : "fp32"));
        assert_job_agrees(&(dice){.seed = seed}, job, 500, &seen);
    }
    CU_ASSERT(seen.sliced_nodes > 10);
}

static void assert_slope(const dense_rig *r, reference_request request, double *number,
                         double expected)
{
    const double step = 1e-6;
    double kept = *number;
    double losses[2];
    for (int side = 0; side < 2; side++) {
        *number = side ? kept + step : kept - step;
        losses[side] =
            reference_model_pass(&r->reference, request).gradients[r->reference.weight_count].value;
    }
    *number = kept;
    CU_ASSERT_DOUBLE_EQUAL((losses[1] - losses[0]) / (2 * step), expected,
                           1e-7 * (1 + fabs(expected)));
}

/* One weight of each tensor, and some of the features' numbers. */
static void the_references_gradients_are_the_finite_differences_of_its_loss(void)
{
    enum { SAMPLES = 2 };
    for (uint64_t seed = 0; seed < 60; seed++) {
        dice d = {.seed = seed};
        dense_rig *r = new_rig(random_graph_job(&d, "fp32"),
                               (rig_options){seed, .executor.team = LONE_THREAD});
        dense_batch b = rig_batch(r, SAMPLES, random_groupings(&d, SAMPLES, rig_input_count(r)));
        reference_request request = rig_request(r, &b, FOR_GRADIENTS);
        request.tolerance = 0;
        reference_result found = reference_model_pass(&r->reference, request);
        for (const dense_tensor *t = r->model->graph.tensors.first; t; t = t->next) {
            int64_t weight = t->offset + roll(&d, t->rows * t->columns);
            int64_t input = roll(&d, SAMPLES * r->reference.pooled_width);
            assert_slope(r, request, &r->reference.weights[weight], found.gradients[weight].value);
            assert_slope(r, request, &b.pooled[input], found.pooled_gradients[input].value);
        }
        arena_release(&test_memory);
    }
}

/* A job whose inputs, in the rig's order, are of the user where `sides` has a U. */
typedef struct workload {
    const char *job;
    const char *sides;
    int64_t users;
    int64_t samples_per_user;
} workload;

/* The multiply-adds of a pass, with the back end's own prices. */
static int64_t work_of(workload w, const char *precision_name, model_use use, bool finds_groups)
{
    const char *job = NULL;
    MUST(arena_print(&test_memory, &job, "%s  precision: %s\n", w.job, precision_name));
    dense_rig *r =
        new_rig(job, (rig_options){1, kernels_best_level(),
                                   .executor = {LONE_THREAD, .finds_groups = finds_groups}});
    int64_t count = w.users * w.samples_per_user;
    grouping *groupings = NEW(grouping, rig_input_count(r));
    for (int64_t i = 0; i < rig_input_count(r); i++) {
        groupings[i] = w.sides[i] == 'U' ? in_runs(count, w.samples_per_user) : ungrouped(count);
    }
    dense_batch b = rig_batch(r, count, groupings);
    CU_ASSERT(rig_agrees(r, &b, use));
    return take_multiply_adds();
}

/* The two counts are of the multiply-adds that follow from a user alone, and of the others. */
static void assert_each_user_is_computed_once(workload w, model_use use, int for_user,
                                              int for_sample)
{
    static const char *const precisions[] = {"fp32", "bf16"};
    int64_t count = w.users * w.samples_per_user;
    for (int i = 0; i < COUNT_OF(precisions); i++) {
        CU_ASSERT_EQUAL(work_of(w, precisions[i], use, true),
                        w.users * for_user + count * for_sample);
        CU_ASSERT_EQUAL(work_of(w, precisions[i], use, false), count * (for_user + for_sample));
    }
}

static const char RANKER[] =
    "tables: [{name: user, rows: 1, dim: 16}, {name: item, rows: 1, dim: 16},\n"
    "         {name: history, rows: 1, dim: 160, features: [seen, bought]}]\n"
    "model:\n"
    "  type: graph\n"
    "  blocks: [{name: profile, type: mlp, inputs: [user, seen], widths: [4, 16]},\n"
    "           {name: match, type: dot, inputs: [profile, item]}]\n"
    "  heads: [{inputs: [seen, item, profile, match, bought], widths: [3]}]\n";

enum {
    RANKER_FOR_USER = (16 + 160) * 4 + 4 * 16 + (160 + 16 + 160) * 3,
    RANKER_FOR_SAMPLE = (16 + 1) * 3 + 3
};

/* A layer has three products in training. */
static void a_ranker_trains_each_user_once(void)
{
    assert_each_user_is_computed_once((workload){RANKER, "U-UU", 32, 16}, FOR_GRADIENTS,
                                      3 * RANKER_FOR_USER, 3 * RANKER_FOR_SAMPLE);
}

static void one_user_with_many_items_is_scored_once(void)
{
    assert_each_user_is_computed_once((workload){RANKER, "U-UU", 1, 600}, FOR_SCORES,
                                      RANKER_FOR_USER, RANKER_FOR_SAMPLE);
}

/* Of the 435 pairs, 378 are among the user's vectors. */
static void dlrm_multiplies_the_pairs_among_a_users_vectors_once(void)
{
    const char *job =
        "tables:\n"
        "- {name: t, rows: 1, dim: 2, features: [a, b, c, d, e, f, g, h, i, j, k, l, m, n, o]}\n"
        "- {name: u, rows: 1, dim: 2, features: [A, B, C, D, E, F, G, H, I, J, K, L, M, N, O]}\n"
        "model:\n"
        "  top: [2, 1]\n";
    assert_each_user_is_computed_once((workload){job, "UU-UUUUUUUUUUUUUUUU-UUUUUUUUUU", 16, 32},
                                      FOR_GRADIENTS, 3 * (378 * 2), 3 * (57 * 2 + 2));
}

/* Dense columns have no gradient, so the first layer has two products. */
static void a_tower_on_dense_columns_that_samples_share_runs_once_for_each_user(void)
{
    const char *job =
        "data: {dense: [age, price, income]}\n"
        "tables: [{name: item, rows: 1, dim: 8}]\n"
        "model:\n"
        "  type: graph\n"
        "  blocks: [{name: tower, type: mlp, inputs: [age, income], widths: [12, 8]},\n"
        "           {name: match, type: dot, inputs: [tower, item]}]\n"
        "  heads: [{inputs: [match, price]}]\n";
    assert_each_user_is_computed_once((workload){job, "-U-U", 10, 4}, FOR_GRADIENTS,
                                      2 * (2 * 12) + 3 * (12 * 8), 3 * 2);
}

static bool write_job_of_many_features(FILE *to, const void *count)
{
    fputs("model: {type: dcn, top: [4, 1], cross_layers: 2, cross_rank: 2}\ntables:\n", to);
    for (int i = 0; i < *(const int *)count; i++) {
        fprintf(to, "- {name: t%d, rows: 1, dim: 2}\n", i);
    }
    return true;
}

/* Each feature puts the users into classes of its own. Those are more domains than the finder
 * remembers, so it finds the users' a second time for the gates. */
static void cross_layers_agree_with_the_reference_among_many_domains(void)
{
    enum { FEATURES = 80, USERS = 12, CLASSES = 4, SAMPLES = 60 };
    span job;
    MUST(write_to_text(&test_memory, write_job_of_many_features, &(int){FEATURES}, &job));
    dense_rig *r =
        new_rig(job.data, (rig_options){1, .executor = {LONE_THREAD, .finds_groups = true}});
    grouping groupings[FEATURES];
    uint32_t classes[FEATURES][SAMPLES];
    for (int i = 0; i < FEATURES; i++) {
        for (int sample = 0; sample < SAMPLES; sample++) {
            classes[i][sample] =
                sample < USERS ? (uint32_t)roll(&r->dice, CLASSES) : classes[i][sample - USERS];
        }
        groupings[i] = (grouping){CLASSES, classes[i]};
    }
    dense_batch b = rig_batch(r, SAMPLES, groupings);
    CU_ASSERT(rig_agrees(r, &b, FOR_GRADIENTS));
}

const CU_TestInfo GRAPH_TESTS[] = {
    TEST(the_references_gradients_are_the_finite_differences_of_its_loss),
    TEST(random_graphs_agree_with_the_reference),
    TEST(random_graphs_in_bf16_agree_with_the_reference_up_to_their_rounding),
    TEST(dot_blocks_of_many_vectors_agree_with_the_reference),
    TEST(a_ranker_trains_each_user_once),
    TEST(one_user_with_many_items_is_scored_once),
    TEST(dlrm_multiplies_the_pairs_among_a_users_vectors_once),
    TEST(a_tower_on_dense_columns_that_samples_share_runs_once_for_each_user),
    TEST(cross_layers_agree_with_the_reference_among_many_domains),
    CU_TEST_INFO_NULL,
};
