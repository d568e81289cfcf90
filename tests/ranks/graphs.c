/* Training steps of graphs, on batches whose samples share bags and dense values. */
#include <math.h>
#include <stdio.h>

#include "base/random.h"
#include "ranks/drawn.h"
#include "ranks/networks.h"
#include "store/weights.h"
#include "support/batches.h"
#include "support/groupings.h"
#include "support/random_graph.h"
#include "support/reference_model.h"
#include "support/watched_products.h"

enum { MAX_BAG = 3 };
static const double RATE = 0.0625; /* a step that overshoots would magnify the rounding */

static const sb_job *with_sgd(const char *text)
{
    const sb_job *job = NULL;
    MUST(arena_print(&test_memory, &text,
                     "%soptimizer: {sparse: {type: sgd, lr: %g}, dense: {type: sgd, lr: %g}}\n",
                     text, RATE, RATE));
    MUST(job_parse(&test_memory, "job", span_of(text), NULL, &job));
    return job;
}

/* The samples of all ranks. A key's bag is a function of the key and of the sample's value. */
typedef struct global_batch {
    const char **keys;
    int64_t key_count;
    const grouping *groupings; /* of the keys, and then of the dense columns */
    int64_t empty_bags;        /* of every ten */
    int64_t long_history;      /* unless it is 0, the ids of the first sample's histories */
    int64_t *leaders;          /* for each key, the one whose groups and lengths it has */
    bool *is_history;          /* for each key, whether attention reads it */
    uint64_t seed;
    samples samples; /* with no bags */
} global_batch;

static void list_keys(const sb_job *job, global_batch *b)
{
    int64_t count = job->tables.count;
    const int64_t *leading = leading_keys(job);
    int64_t *first_features = NEW(int64_t, count + 1);
    b->keys = NEW(const char *, count);
    b->leaders = NEW(int64_t, count);
    b->is_history = NEW(bool, count);
    b->key_count = count;
    for (int64_t t = 0; t < count; t++) {
        int64_t leader = leading[first_features[t]];
        first_features[t + 1] = first_features[t] + job->tables.items[t].table.feature_count;
        b->keys[t] = job->tables.items[t].table.features[0];
        b->is_history[t] = leader >= 0;
        while (b->leaders[t] < t && first_features[b->leaders[t]] != leader) {
            b->leaders[t]++;
        }
    }
}

/* Each of the job's features is the first of one table. */
static global_batch draw_batch(dice *d, const sb_job *job, int64_t count, const grouping *groupings)
{
    int64_t columns = job->data.dense.count;
    global_batch b = {
        .groupings = groupings, .empty_bags = 2, .seed = (uint64_t)roll(d, INT32_MAX)};
    list_keys(job, &b);
    b.samples = (samples){count, .dense = new_matrix(count, columns),
                          random_labels(d, &job->model, count), .weights = NEW(float, count)};
    for (int64_t column = 0; column < columns; column++) {
        grouping g = groupings[b.key_count + column];
        const float *values = roll_floats(d, g.value_count);
        for (int64_t i = 0; i < count; i++) {
            matrix_row(b.samples.dense, i)[column] = values[index_at(g.value_of_sample, i)];
        }
    }
    for (int64_t i = 0; i < count; i++) {
        b.samples.weights[i] = (float)(1 + roll(d, 4)) / 2;
    }
    return b;
}

static global_batch draw_any_batch(dice *d, const sb_job *job, int64_t count)
{
    return draw_batch(d, job, count,
                      random_groupings(d, count, job->tables.count + job->data.dense.count));
}

static grouping grouping_of(const global_batch *b, int64_t key)
{
    return b->groupings[b->leaders[key]];
}

static int64_t bag_length(const global_batch *b, int64_t key, int64_t number)
{
    if (b->long_history > 0 && b->is_history[key] &&
        number == index_at(grouping_of(b, key).value_of_sample, 0)) {
        return b->long_history;
    }
    dice d = {.seed = random_bits(b->seed + (uint64_t)b->leaders[key], (uint64_t)number)};
    return roll(&d, 10) < b->empty_bags ? 0 : 1 + roll(&d, MAX_BAG);
}

static void write_bag(const global_batch *b, int64_t key, int64_t number, int64_t *ids)
{
    dice d = {.seed = random_bits(~b->seed + (uint64_t)key, (uint64_t)number)};
    for (int64_t i = bag_length(b, key, number); i-- > 0;) {
        ids[i] = roll(&d, GRAPH_TABLE_ROWS);
    }
}

/* A variable batch has the bags of all values, and so those that only other ranks use. */
static sb_batch_arrays arrays_for(const global_batch *b, range own, bool is_variable)
{
    int64_t count = range_size(own);
    int64_t *strides = NEW(int64_t, b->key_count);
    int64_t *inverse = NEW(int64_t, b->key_count * count);
    int64_t *lengths = NULL;
    int64_t *ids = NULL;
    sb_batch_arrays a = {sizeof a, b->keys, .key_count = b->key_count};
    for (int64_t key = 0; key < b->key_count; key++) {
        int64_t *values = inverse + key * count;
        for (int64_t i = 0; i < count; i++) {
            values[i] = index_at(grouping_of(b, key).value_of_sample, own.begin + i);
        }
        strides[key] = is_variable ? grouping_of(b, key).value_count : count;
        MUST(RESERVE(&test_memory, lengths, a.lengths.count + strides[key]));
        for (int64_t bag = 0; bag < strides[key]; bag++) {
            int64_t number = is_variable ? bag : values[bag];
            int64_t length = bag_length(b, key, number);
            MUST(RESERVE(&test_memory, ids, a.values.count + length + 1));
            write_bag(b, key, number, ids + a.values.count);
            lengths[a.lengths.count++] = length;
            a.values.count += length;
        }
    }
    a.lengths = (sb_ints){lengths, a.lengths.count, SB_INT64};
    a.values = (sb_ints){ids, a.values.count, SB_INT64};
    if (is_variable) {
        a.inverse_keys = b->keys;
        a.inverse_key_count = b->key_count;
        a.inverse_indices = (sb_ints){inverse, b->key_count * count, SB_INT64};
        a.stride_per_key_per_rank = (sb_ints){strides, b->key_count, SB_INT64};
    }
    return a;
}

static samples own_samples(const global_batch *b, bool is_variable)
{
    range own = range_share(b->samples.count, world->rank, world->size);
    return (samples){range_size(own), .batch.arrays = arrays_for(b, own, is_variable),
                     .dense = matrix_rows(b->samples.dense, own),
                     matrix_rows(b->samples.labels, own),
                     .weights = b->samples.weights + own.begin};
}

static double train_on(network *n, const global_batch *b, bool is_variable)
{
    samples s = own_samples(b, is_variable);
    double loss = 0;
    MUST(network_train_step(n, &s, SB_OK, NULL, &loss));
    return loss;
}

/* Copies are said to be free, so that even small layers are split. */
static network *new_drawn_network(dice *d, const sb_job *job, sb_dedup dedup)
{
    use_threads(roll(d, 4) ? 1 : 3, 2000);
    network *n = new_network(world, job, job->data.dense.count, dedup);
    use_threads(1, USUAL_GRAIN);
    randomise_weights(d, &n->model->graph.tensors);
    watch_products(n->model)->products_per_copy = 0;
    return n;
}

typedef struct reference_network {
    reference tables;
    reference_model dense;
} reference_network;

/* Gives the network's tables the reference's random weights. */
static reference_network reference_of(dice *d, const sb_job *job, const network *n,
                                      int64_t longest_bag)
{
    sb_table *tables = NULL;
    MUST(job_copy_tables(&test_memory, job, &tables));
    reference_network r = {
        reference_create(tables, job->tables.count, job->optimizer.sparse),
        reference_model_create(job, &n->model->graph.tensors, job->data.dense.count, longest_bag)};
    for (int64_t t = 0; t < job->tables.count; t++) {
        int64_t count = tables[t].rows * tables[t].dim;
        const float *drawn = roll_floats(d, count);
        for (int64_t i = 0; i < count; i++) {
            r.tables.tables[t].weights[i] = drawn[i] / 2;
        }
    }
    for (int64_t i = 0; i < sb_collection_shard_count(n->tables); i++) {
        sb_shard s = shard_at(n->tables, i);
        const reference_table *t = &r.tables.tables[s.table];
        for (int64_t row = 0; row < s.weights.rows; row++) {
            const double *from = t->weights + (s.first_row + row) * t->table.dim + s.first_column;
            for (int64_t column = 0; column < s.weights.columns; column++) {
                matrix_row(s.weights, row)[column] = (float)from[column];
            }
        }
    }
    return r;
}

/* Looks up one table's feature in a sample: each id by itself for attention, or else their pool.
 * Adds the gradients, if there are any, to those of the rows. */
static bag_vectors look_up(const reference_table *t, const sb_batch_arrays *batch, range ids,
                           bool is_history, const estimate *gradients)
{
    int64_t dim = t->table.dim;
    int64_t rows = is_history ? range_size(ids) : 1;
    bag_vectors bag = {NEW(double, (rows * dim)), .count = rows * dim};
    float *given = gradients ? NEW(float, bag.count) : NULL;
    for (int64_t i = 0; given && i < bag.count; i++) {
        given[i] = (float)gradients[i].value;
    }
    for (int64_t row = 0; row < rows; row++) {
        range one = {ids.begin + row, ids.begin + row + 1};
        reference_pass_bag(t, batch, is_history ? one : ids,
                           (reference_trip){bag.numbers + row * dim,
                                            .gradient = given ? given + row * dim : NULL});
    }
    return bag;
}

static bag_vectors *look_up_all(const reference_network *r, const global_batch *b,
                                estimate *const *gradients)
{
    sb_batch_arrays batch = arrays_for(b, (range){0, b->samples.count}, false);
    const int64_t *leaders = leading_keys(r->dense.job);
    bag_vectors *bags = NEW(bag_vectors, 1);
    for (int64_t sample = 0, count = 0; sample < b->samples.count; sample++) {
        const int64_t *leader = leaders;
        for (const reference_table *t = r->tables.tables;
             t < r->tables.tables + r->tables.table_count; t++) {
            for (int64_t f = 0; f < t->table.feature_count; f++, count++) {
                MUST(RESERVE(&test_memory, bags, count + 1));
                bags[count] =
                    look_up(t, &batch, ids_of_sample(&batch, t->table.features[f], sample),
                            *leader++ >= 0, gradients ? gradients[count] : NULL);
            }
        }
    }
    return bags;
}

/* Returns the loss. It sets the weights of samples whose gradient is in doubt to 0. */
static estimate reference_step(reference_network *r, global_batch *b, uint64_t dropout_stream)
{
    reference_request request = {&b->samples,
                                 look_up_all(r, b, NULL),
                                 {b->samples.count, 0},
                                 FOR_GRADIENTS,
                                 random_bits(dropout_stream, (uint64_t)r->tables.steps),
                                 10 * tolerance_for(SB_FP32)};
    reference_result found = reference_model_pass(&r->dense, request);
    b->samples.weights = found.sample_weights;
    look_up_all(r, b, found.bag_gradients);
    reference_update(&r->tables);
    for (int64_t i = 0; i < r->dense.weight_count; i++) {
        r->dense.weights[i] -= RATE * found.gradients[i].value;
    }
    return found.gradients[r->dense.weight_count];
}

static bool has_dense_weights_of(const network *n, const reference_model *r, double tolerance)
{
    bool agree = true;
    for (const dense_tensor *t = n->model->graph.tensors.first; agree && t; t = t->next) {
        agree = t->fixed ||
                all_close(t->weights.data, r->weights + t->offset, t->rows * t->columns, tolerance);
    }
    return agree;
}

static bool steps_agree(network *n, reference_network *r, global_batch *b, bool is_variable)
{
    estimate expected = reference_step(r, b, n->model->dropout_stream);
    float loss = (float)train_on(n, b, is_variable);
    return all_within(&loss, &expected, 1) && has_weights_of(n->tables, &r->tables, 1e-5) &&
           has_dense_weights_of(n, &r->dense, 1e-5);
}

/* A step may leave some ranks with no samples, or all. Each rank works out the reference for all.
 */
static void random_graphs_train_as_the_reference_does_on_any_ranks_batch_form_and_dedup(void)
{
    enum { STEPS = 3, MODES = 3 };
    int grouped_steps[MODES][2] = {{0}};
    for (uint64_t seed = 0; seed < (world->size <= 4 ? 18 : 9); seed++) {
        dice d = {.seed = seed * 100 + (uint64_t)world->size};
        const char *text = random_graph_job(&d, "fp32");
        const sb_job *job = with_sgd(text);
        sb_dedup dedup = (sb_dedup)(seed % MODES);
        network *n = new_drawn_network(&d, job, dedup);
        reference_network r = reference_of(&d, job, n, MAX_BAG);
        bool agrees = true;
        for (int step = 0; step < STEPS; step++) {
            bool is_variable = (seed + step) % 2;
            global_batch b = draw_any_batch(&d, job, roll(&d, 5) ? 60 + roll(&d, 60) : roll(&d, 4));
            agrees &= steps_agree(n, &r, &b, is_variable);
            grouped_steps[dedup][is_variable] += found_groups(n);
        }
        if (!agrees) {
            fprintf(stderr, "with seed %" PRIu64 " and this job:\n%s", d.seed, text);
            CU_FAIL("training differs from the reference");
        }
        arena_release(&test_memory);
    }
    for (sb_dedup dedup = 0; (int)dedup < MODES; dedup++) {
        CU_ASSERT_EQUAL(grouped_steps[dedup][0] > 0, dedup != SB_DEDUP_OFF);
        CU_ASSERT_EQUAL(grouped_steps[dedup][1] > 0, dedup != SB_DEDUP_OFF);
    }
}

static const char HISTORY_JOB[] =
    "data: {label: [clicked, {column: stars, loss: squared}, {column: plays, loss: poisson}]}\n"
    "tables: [{name: seen, rows: 50, dim: 2, pooling: mean}, {name: item, rows: 50, dim: 3},\n"
    "         {name: kinds, rows: 50, dim: 1, pooling: none}]\n"
    "model:\n"
    "  type: graph\n"
    "  blocks:\n"
    "  - {name: a, type: attention, query: item, keys: [seen, kinds], widths: [2], softmax: true}\n"
    "  - {name: e, type: experts, inputs: [a, item, seen], count: 2, widths: [3]}\n"
    "  heads: [{label: clicked, inputs: [e, a]}, {label: stars, inputs: e},\n"
    "          {label: plays, inputs: e}]\n";

typedef struct odd_step {
    int64_t samples;
    int64_t labelled; /* the first samples, with all their labels */
    int64_t empty_bags;
    int64_t long_history;
} odd_step;

static global_batch odd_batch(dice *d, const sb_job *job, odd_step step)
{
    grouping *groupings = NEW(grouping, 3);
    groupings[0] = groupings[2] = in_runs(step.samples, 2);
    groupings[1] = ungrouped(step.samples);
    global_batch b = draw_batch(d, job, step.samples, groupings);
    b.empty_bags = step.empty_bags;
    b.long_history = step.long_history;
    sb_matrix labels = b.samples.labels;
    for (int64_t i = 0; i < labels.rows * labels.columns; i++) {
        labels.data[i] = i / labels.columns < step.labelled ? (float)roll(d, 2) : NAN;
    }
    return b;
}

static void a_ranker_trains_with_empty_and_long_histories_and_ranks_without_samples_or_labels(void)
{
    enum { LONGEST = 10000 };
    const odd_step steps[] = {{14, 14, 2, 0},  {14, 1, 2, 0}, {14, 0, 2, 0},
                              {14, 14, 10, 0}, {1, 1, 0, 0},  {6, 6, 2, LONGEST}};
    dice d = {.seed = 3};
    const sb_job *job = with_sgd(HISTORY_JOB);
    network *n = new_drawn_network(&d, job, SB_DEDUP_ON);
    reference_network r = reference_of(&d, job, n, LONGEST);
    for (int i = 0; i < COUNT_OF(steps); i++) {
        global_batch b = odd_batch(&d, job, steps[i]);
        CU_ASSERT(steps_agree(n, &r, &b, (i + world->size) % 2));
        CU_ASSERT(b.samples.weights[0] > 0);
    }
}

/* Gives this rank's weights after some steps. */
static slice_list weights_after_run(uint64_t seed, const char *precision_name)
{
    dice d = {.seed = seed};
    const sb_job *job = with_sgd(random_graph_job(&d, precision_name));
    use_threads(3, 20);
    network *n = new_network(world, job, job->data.dense.count, SB_DEDUP_ON);
    use_threads(1, USUAL_GRAIN);
    watch_products(n->model)->products_per_copy = 0;
    for (int step = 0; step < 2; step++) {
        global_batch b = draw_any_batch(&d, job, 60 * (int64_t)world->size);
        train_on(n, &b, step);
        CU_ASSERT_EQUAL(n->executor.division.lane_count, 3);
    }
    slice_list weights;
    MUST(weights_list(&test_memory, n->tables, n->model, &weights));
    return weights;
}

static bool have_the_same_bits(slice_list a, slice_list b)
{
    bool agree = a.slice_count == b.slice_count;
    for (int64_t i = 0; agree && i < a.slice_count; i++) {
        agree = memcmp(a.slices[i].data, b.slices[i].data, (size_t)slice_bytes(&a.slices[i])) == 0;
    }
    return agree;
}

static void equal_runs_on_several_threads_agree_to_the_bit_in_both_precisions(void)
{
    for (uint64_t seed = 0; seed < 2; seed++) {
        slice_list full = weights_after_run(seed, "fp32");
        slice_list half = weights_after_run(seed, "bf16");
        CU_ASSERT(have_the_same_bits(full, weights_after_run(seed, "fp32")));
        CU_ASSERT(have_the_same_bits(half, weights_after_run(seed, "bf16")));
        CU_ASSERT_FALSE(have_the_same_bits(full, half));
        arena_release(&test_memory);
    }
}

enum { SAMPLES_PER_USER = 8, PROFILE_WEIGHTS = (16 + 64) * 8, HEAD_WEIGHTS = 8 + 8 + 1 };

static const sb_job *ranker(const char *precision_name)
{
    const char *text = NULL;
    MUST(arena_print(
        &test_memory, &text,
        "tables: [{name: user, rows: 50, dim: 16}, {name: history, rows: 50, dim: 64},\n"
        "         {name: item, rows: 50, dim: 8}]\n"
        "model:\n"
        "  type: graph\n"
        "  precision: %s\n"
        "  blocks: [{name: profile, type: mlp, inputs: [user, history], widths: [8]},\n"
        "           {name: match, type: dot, inputs: [profile, item]}]\n"
        "  heads: [{inputs: [profile, item, match]}]\n",
        precision_name));
    return with_sgd(text);
}

static global_batch ranker_batch(dice *d, const sb_job *job, int64_t users_per_rank)
{
    int64_t count = users_per_rank * SAMPLES_PER_USER * world->size;
    grouping *groupings = NEW(grouping, 3);
    groupings[0] = groupings[1] = in_runs(count, SAMPLES_PER_USER);
    groupings[2] = ungrouped(count);
    return draw_batch(d, job, count, groupings);
}

static void assert_steady_steps_allocate_nothing(const sb_job *job, bool is_variable)
{
    const int64_t users[] = {24, 10, 17};
    dice d = {.seed = 1};
    use_threads(3, 2000);
    network *n = new_network(world, job, 0, SB_DEDUP_ON);
    use_threads(1, USUAL_GRAIN);
    watch_products(n->model)->products_per_copy = 0;
    samples steps[COUNT_OF(users)];
    for (int i = 0; i < COUNT_OF(users); i++) {
        global_batch b = ranker_batch(&d, job, users[i]);
        steps[i] = own_samples(&b, is_variable);
    }
    for (int round = 0; round < 3; round++) {
        take_allocation_count();
        for (int i = 0; i < COUNT_OF(steps); i++) {
            MUST(network_train_step(n, &steps[i], SB_OK, NULL, &(double){0}));
        }
    }
    CU_ASSERT_EQUAL(take_allocation_count(), 0);
    CU_ASSERT(found_groups(n));
}

static void a_steady_step_with_groups_allocates_nothing(void)
{
    assert_steady_steps_allocate_nothing(ranker("fp32"), false);
    assert_steady_steps_allocate_nothing(ranker("bf16"), true);
}

static void a_steady_step_with_attention_and_experts_allocates_nothing(void)
{
    assert_steady_steps_allocate_nothing(
        with_sgd(
            "tables: [{name: user, rows: 50, dim: 16}, {name: history, rows: 50, dim: 8},\n"
            "         {name: item, rows: 50, dim: 8}]\n"
            "model:\n"
            "  type: graph\n"
            "  blocks: [{name: a, type: attention, query: item, keys: history, widths: [8]},\n"
            "           {name: e, type: experts, inputs: [user, history], count: 2, widths: [8]}]\n"
            "  heads: [{inputs: [a, e]}]\n"),
        false);
}

/* Such bags cost the lookup so little that it would not deduplicate them for its own sake. */
static void users_whose_bags_are_mostly_empty_are_still_computed_once(void)
{
    const int64_t users = 64;
    dice d = {.seed = 2};
    const sb_job *job = ranker("fp32");
    network *n = new_network(world, job, 0, SB_DEDUP_AUTO);
    watch_products(n->model);
    for (int64_t empty_bags = 9; empty_bags <= 10; empty_bags++) {
        global_batch b = ranker_batch(&d, job, users);
        b.empty_bags = empty_bags;
        train_on(n, &b, false);
        CU_ASSERT(take_multiply_adds() <=
                  3 * users * (PROFILE_WEIGHTS + SAMPLES_PER_USER * HEAD_WEIGHTS));
    }
}

const CU_TestInfo GRAPH_TESTS[] = {
    TEST(random_graphs_train_as_the_reference_does_on_any_ranks_batch_form_and_dedup),
    TEST(a_ranker_trains_with_empty_and_long_histories_and_ranks_without_samples_or_labels),
    TEST(equal_runs_on_several_threads_agree_to_the_bit_in_both_precisions),
    TEST(a_steady_step_with_groups_allocates_nothing),
    TEST(a_steady_step_with_attention_and_experts_allocates_nothing),
    TEST(users_whose_bags_are_mostly_empty_are_still_computed_once),
    CU_TEST_INFO_NULL,
};
