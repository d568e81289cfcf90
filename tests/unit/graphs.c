/* The executor on random graphs and groups, against the reference; and the work that groups save.
 */
#include <math.h>
#include <stdio.h>

#include "base/writer.h"
#include "nn/ops/split.h"
#include "support/circuit.h"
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
    int64_t pairs_of_groups; /* this and the next two count instructions */
    int64_t pairs_of_shared_bags;
    int64_t pairs_computed_twice;
    int64_t bf16_gradients;
    int64_t runs_on_lanes[5];
    int64_t samples;
    int64_t left_out;
} reach;

static void note_pairs(const program *p, const domain *pairs, reach *seen)
{
    seen->pairs_of_groups += is_grouped(pairs->outer);
    seen->pairs_of_shared_bags += !is_grouped(pairs->outer) && is_grouped(pairs->tokens->outer);
    seen->pairs_computed_twice += p->kept_pairs > 0 && program_most_pairs(p, pairs) > p->kept_pairs;
}

/* Pairs aside, the only instruction of several inputs that is no node's is the sum of a layer's
 * parts. */
static void note_programs(const executor *e, reach *seen)
{
    seen->runs_on_lanes[e->division.lane_count]++;
    for (const program *p = e->lanes; p < e->lanes + e->division.lane_count; p++) {
        for (const instruction *i = p->first; i; i = i->next) {
            if (is_of_pairs(i->domain)) {
                note_pairs(p, i->domain, seen);
                continue;
            }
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
    options.key_bags.most = roll(d, 10) ? 1 + roll(d, 5) : 0;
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
    if (roll(d, 2)) {
        r->model->most_kept_pairs =
            roll(d, 3) * max64(r->executor.options.block_rows, r->products->padding);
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
    CU_ASSERT(seen.pairs_of_groups > 100 && seen.pairs_of_shared_bags > 100);
    CU_ASSERT(seen.pairs_computed_twice > 50);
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

/* Two keys run side by side, and each is pooled too. The query of `taste` follows from the user
 * alone, and its key has no pooling. */
static const char *history_job(const char *precision_name, bool has_softmax)
{
    const char *job = NULL;
    MUST(arena_print(
        &test_memory, &job,
        "data: {label: [clicked, {column: stars, loss: squared}, {column: plays, loss: poisson}]}\n"
        "tables: [{name: items, rows: 1, dim: 3, features: [seen, item], pooling: mean},\n"
        "         {name: kinds, rows: 1, dim: 2, features: [seen_kinds, kind]},\n"
        "         {name: user, rows: 1, dim: 2}, {name: liked, rows: 1, dim: 2, pooling: none}]\n"
        "model:\n"
        "  type: graph\n"
        "  precision: %s\n"
        "  blocks:\n"
        "  - {name: interest, type: attention, query: [item, kind], keys: [seen, seen_kinds],\n"
        "     widths: [3, 2], softmax: %s}\n"
        "  - {name: taste, type: attention, query: user, keys: liked, widths: [2], softmax: true}\n"
        "  - {name: mixed, type: experts, inputs: [taste, user, seen], count: 2, widths: [2]}\n"
        "  heads: [{label: clicked, inputs: [interest, mixed]}, {label: plays, inputs: [mixed]},\n"
        "          {label: stars, inputs: [seen_kinds, interest]}]\n",
        precision_name, has_softmax ? "true" : "false"));
    return job;
}

static void histories_that_are_keys_and_inputs_agree_with_the_reference(void)
{
    reach seen = {0};
    for (uint64_t seed = 0; seed < GRAPHS / 3; seed++) {
        assert_job_agrees(&(dice){.seed = seed},
                          history_job(seed % 2 ? "bf16" : "fp32", seed / 2 % 2), 80, &seen);
    }
    CU_ASSERT(seen.pairs_of_groups > 100 && seen.left_out < seen.samples / 3);
}

typedef struct short_bias {
    float numbers[3];
} short_bias;

static void set_bias(const dense_rig *r, const char *name, short_bias bias)
{
    const dense_tensor *t = tensor_called(&r->model->graph.tensors, name);
    for (int64_t i = 0; i < min64(t->rows, COUNT_OF(bias.numbers)); i++) {
        r->reference.weights[t->offset + i] = t->weights.data[i] = bias.numbers[i];
    }
}

/* So that among thousands of ids, none has a ReLU that rounding could turn on or off. */
static void settle_relus(const dense_rig *r)
{
    set_bias(r, "blocks.interest.0.bias", (short_bias){{3, -3, 3}});
    set_bias(r, "blocks.interest.1.bias", (short_bias){{8, -8}});
    set_bias(r, "blocks.taste.0.bias", (short_bias){{-4, 4}});
    set_bias(r, "experts.mixed.0.0.bias", (short_bias){{2, -2}});
    set_bias(r, "experts.mixed.1.0.bias", (short_bias){{2, 2}});
}

/* The first two samples share the long history. */
static void assert_histories_agree(const char *job, bag_lengths lengths, bool finds_groups)
{
    enum { SAMPLES = 6 };
    dense_rig *r = new_rig(job, (rig_options){1,
                                              kernels_best_level(),
                                              {LONE_THREAD, .finds_groups = finds_groups},
                                              .key_bags = lengths});
    grouping users = in_runs(SAMPLES, 2);
    grouping own = ungrouped(SAMPLES);
    dense_batch b = rig_batch(r, SAMPLES, (grouping[]){users, own, users, own, users, users});
    b.samples.weights = NULL;
    for (int64_t i = 0; i < SAMPLES * b.samples.labels.columns; i++) {
        b.samples.labels.data[i] = (float)(i % 2);
    }
    settle_relus(r);
    reference_result expected =
        reference_model_pass(&r->reference, rig_request(r, &b, FOR_GRADIENTS));
    MUST(executor_pack(&r->executor, r->model, FOR_GRADIENTS));
    CU_ASSERT(rig_gives(r, &b, FOR_GRADIENTS, expected));
    CU_ASSERT_EQUAL(expected.left_out, 0);
    arena_release(&test_memory);
}

static void empty_histories_and_one_of_ten_thousand_ids_agree_with_the_reference(void)
{
    for (int i = 0; i < 4; i++) {
        const char *precision_name = i / 2 ? "bf16" : "fp32";
        assert_histories_agree(history_job(precision_name, i % 2), (bag_lengths){0}, i % 3 == 0);
        assert_histories_agree(history_job(precision_name, i % 2), (bag_lengths){2, 10000},
                               i % 3 == 0);
    }
}

/* Logits of hundreds would overflow a float's exponential. */
static void a_gate_that_is_sure_of_one_expert_agrees_with_the_reference(void)
{
    dense_rig *r =
        new_rig("tables: [{name: t, rows: 1, dim: 4}]\n"
                "model:\n"
                "  type: graph\n"
                "  blocks: [{name: e, type: experts, inputs: t, count: 3, widths: [5]}]\n"
                "  heads: [{inputs: e}]\n",
                (rig_options){1, kernels_best_level(), .executor.team = LONE_THREAD});
    set_bias(r, "heads.0.gate0.bias", (short_bias){{200, 199, 180}});
    dense_batch b = rig_batch(r, 20, (grouping[]){ungrouped(20)});
    CU_ASSERT(rig_agrees(r, &b, FOR_GRADIENTS));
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
        dense_rig *r =
            new_rig(random_graph_job(&d, "fp32"),
                    (rig_options){seed, .executor.team = LONE_THREAD, .key_bags.most = 3});
        dense_batch b = rig_batch(r, SAMPLES, random_groupings(&d, SAMPLES, rig_input_count(r)));
        reference_request request = rig_request(r, &b, FOR_GRADIENTS);
        request.tolerance = 0;
        reference_result found = reference_model_pass(&r->reference, request);
        for (const dense_tensor *t = r->model->graph.tensors.first; t; t = t->next) {
            if (t->fixed) {
                continue;
            }
            int64_t weight = t->offset + roll(&d, t->rows * t->columns);
            int64_t bag = roll(&d, SAMPLES * r->model->graph.feature_count);
            assert_slope(r, request, &r->reference.weights[weight], found.gradients[weight].value);
            if (b.bags[bag].count > 0) {
                int64_t i = roll(&d, b.bags[bag].count);
                assert_slope(r, request, &b.bags[bag].numbers[i],
                             found.bag_gradients[bag][i].value);
            }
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

static const char ONE_HISTORY[] =
    "tables: [{name: t, rows: 1, dim: 6, features: [seen, item]}]\n"
    "model:\n"
    "  type: graph\n"
    "  blocks: [{name: a, type: attention, query: item, keys: seen, widths: [5, 2]}]\n"
    "  heads: [{inputs: a}]\n";

/* Of the first layer's four terms, three have products of their own. */
static void attention_multiplies_each_token_query_and_pair_once(void)
{
    enum { USERS = 9, SAMPLES_PER_USER = 4, SAMPLES = USERS * SAMPLES_PER_USER, TERM = 6 * 5 };
    dense_rig *r =
        new_rig(ONE_HISTORY, (rig_options){1, .executor = {LONE_THREAD, .finds_groups = true},
                                           .key_bags.most = 20});
    dense_batch b =
        rig_batch(r, SAMPLES, (grouping[]){in_runs(SAMPLES, SAMPLES_PER_USER), ungrouped(SAMPLES)});
    int64_t tokens = b.features[0].offsets[USERS];
    int64_t pairs = tokens * SAMPLES_PER_USER;
    CU_ASSERT(rig_agrees(r, &b, FOR_GRADIENTS));
    CU_ASSERT_EQUAL(take_multiply_adds(), 3 * (tokens * TERM + SAMPLES * (TERM + INT64_C(6)) +
                                               pairs * (TERM + 5 * 2 + 2)));
}

/* The first samples share a long history, and the others have next to none. */
static void assert_lanes_divide_the_long_history(int64_t sharing, const int64_t *lane_ends)
{
    enum { SAMPLES = 20, LANES = 3 };
    dense_rig *r = new_rig(ONE_HISTORY,
                           (rig_options){1, .executor = {{LANES, .grain = 1}, .finds_groups = true},
                                         .key_bags = {1, 1000}});
    dense_batch b =
        rig_batch(r, SAMPLES, (grouping[]){in_runs(SAMPLES, sharing), ungrouped(SAMPLES)});
    CU_ASSERT(rig_agrees(r, &b, FOR_GRADIENTS));
    CU_ASSERT_EQUAL(r->executor.division.lane_count, LANES);
    for (int lane = 0; lane < LANES - 1; lane++) {
        CU_ASSERT_EQUAL(r->executor.lanes[lane].samples.end, lane_ends[lane]);
    }
}

static void lanes_get_equally_many_pairs_and_at_least_one_sample(void)
{
    assert_lanes_divide_the_long_history(6, (int64_t[]){2, 4});
    assert_lanes_divide_the_long_history(1, (int64_t[]){1, 2});
}

static void keys_of_unequal_lengths_are_refused(void)
{
    dense_rig *r = new_rig(history_job("fp32", false),
                           (rig_options){1, .executor.team = LONE_THREAD, .key_bags.of_one = 2});
    grouping own = ungrouped(1);
    dense_batch b = rig_batch(r, 1, (grouping[]){own, own, own, own, own, own});
    b.features[0].offsets = (int64_t[]){0, 1};
    MUST(executor_pack(&r->executor, r->model, FOR_SCORES));
    ASSERT_REFUSED(executor_forward(&r->executor, &b.samples, b.features),
                   "1 id of \"seen\" and 2 of \"seen_kinds\"");
}

/* Both heads read the experts, and have a gate each. */
static void experts_and_gates_on_a_users_features_run_once_for_each_user(void)
{
    const char *job =
        "data: {label: [clicked, bought]}\n"
        "tables: [{name: t, rows: 1, dim: 8, features: [user, country, item]}]\n"
        "model:\n"
        "  type: graph\n"
        "  blocks: [{name: e, type: experts, inputs: [user, country], count: 3, widths: [5, 2]}]\n"
        "  heads: [{label: clicked, inputs: [e, item]}, {label: bought, inputs: [item, e]}]\n";
    assert_each_user_is_computed_once((workload){job, "UU-", 10, 4}, FOR_GRADIENTS,
                                      3 * (3 * (16 * 5 + 5 * 2) + 2 * (16 * 3)), 3 * 2 * (2 + 8));
}

/* The user's share of each layer is split off, and the rest joined for the samples. */
static void experts_and_gates_share_the_copies_of_their_inputs(void)
{
    enum { SAMPLES = 64, USERS_WIDTH = 2 * 7, ITEMS_WIDTH = 3 * 7 };
    dense_rig *r = new_rig(
        "data: {label: [clicked, bought]}\n"
        "tables: [{name: t, rows: 1, dim: 7, features: [user, item, country, shop, kind]}]\n"
        "model:\n"
        "  type: graph\n"
        "  blocks: [{name: e, type: experts, inputs: [user, item, country, shop, kind], count: 4,\n"
        "            widths: [5]}]\n"
        "  heads: [{label: clicked, inputs: e}, {label: bought, inputs: e}]\n",
        (rig_options){1, .executor = {LONE_THREAD, .finds_groups = true}});
    r->products->products_per_copy = 3;
    grouping users = in_runs(SAMPLES, 8);
    grouping own = ungrouped(SAMPLES);
    dense_batch b = rig_batch(r, SAMPLES, (grouping[]){users, own, users, own, own});
    CU_ASSERT(rig_agrees(r, &b, FOR_GRADIENTS));
    int64_t copied = 0;
    for (const instruction *i = r->executor.lanes->first; i; i = i->next) {
        int64_t width = value_width(i->output);
        copied += width >= USERS_WIDTH ? width * i->domain->row_count : 0;
    }
    CU_ASSERT_EQUAL(copied, users.value_count * USERS_WIDTH + (int64_t)SAMPLES * ITEMS_WIDTH);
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
    TEST(histories_that_are_keys_and_inputs_agree_with_the_reference),
    TEST(empty_histories_and_one_of_ten_thousand_ids_agree_with_the_reference),
    TEST(a_gate_that_is_sure_of_one_expert_agrees_with_the_reference),
    TEST(a_ranker_trains_each_user_once),
    TEST(one_user_with_many_items_is_scored_once),
    TEST(dlrm_multiplies_the_pairs_among_a_users_vectors_once),
    TEST(a_tower_on_dense_columns_that_samples_share_runs_once_for_each_user),
    TEST(attention_multiplies_each_token_query_and_pair_once),
    TEST(lanes_get_equally_many_pairs_and_at_least_one_sample),
    TEST(keys_of_unequal_lengths_are_refused),
    TEST(experts_and_gates_on_a_users_features_run_once_for_each_user),
    TEST(experts_and_gates_share_the_copies_of_their_inputs),
    TEST(cross_layers_agree_with_the_reference_among_many_domains),
    CU_TEST_INFO_NULL,
};
