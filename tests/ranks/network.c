/* Whole training steps, split unevenly over the ranks, against the same steps in one process. */
#include "embed/collection_private.h"
#include "ranks/course.h"
#include "ranks/networks.h"
#include "store/weights.h"

enum { DENSE_INPUTS = 3, ROWS = 30 };
static const char *const KEYS[] = {"a", "b"};

#define TABLES \
    "tables: [{name: a, rows: 30, dim: 4, sharding: row_wise},\n" \
    "         {name: b, rows: 30, dim: 4, sharding: data_parallel}]\n"

static samples draw_samples(const network *n, uint64_t seed, int64_t sample_count)
{
    dice d = {.seed = seed};
    int64_t *ids = NEW(int64_t, sample_count);
    float *labels = NEW(float, sample_count);
    float *dense = roll_floats(&d, sample_count * DENSE_INPUTS);
    for (int64_t i = 0; i < sample_count; i++) {
        ids[i] = roll(&d, ROWS);
        labels[i] = (float)roll(&d, 2);
    }
    range own = range_share(sample_count, n->context->rank, n->context->size);
    return (samples){.count = range_size(own),
                     .batch.arrays = one_id_bags(KEYS, 2, ids + own.begin, range_size(own)),
                     .dense =
                         matrix_of(dense + own.begin * DENSE_INPUTS, range_size(own), DENSE_INPUTS),
                     .labels = matrix_of(labels + own.begin, range_size(own), 1)};
}

static double train_on(network *n, uint64_t seed, int64_t sample_count)
{
    samples s = draw_samples(n, seed, sample_count);
    double loss = 0;
    MUST(network_train_step(n, &s, SB_OK, NULL, &loss));
    return loss;
}

static slice_list all_tensors(const network *n)
{
    slice_list list;
    MUST(weights_list(&test_memory, n->tables, n->model, &list));
    MUST(weights_add_state(&test_memory, n->tables, n->model, &list));
    return list;
}

/* Compares what their checkpoints would hold, in which each value must be once. */
static void assert_same_state(const network *spread, const network *alone)
{
    slice_list parts = all_tensors(spread);
    slice_list wholes = all_tensors(alone); /* one slice for each tensor */
    int64_t *written = NEW(int64_t, parts.tensor_count);
    for (const tensor_slice *p = parts.slices; p < parts.slices + parts.slice_count; p++) {
        int64_t count = range_size(p->rows) * range_size(p->columns);
        const float *expected = (const float *)slice_row(&wholes.slices[p->tensor], p->rows.begin);
        CU_ASSERT(p->type != TENSOR_F32 ||
                  all_close(p->data, as_doubles(expected, count), count, 1e-5));
        written[p->tensor] += p->is_copy ? 0 : count;
    }
    MUST(comm_reduce_ints(world, COMM_SUM, written, (int)parts.tensor_count));
    for (int64_t i = 0; i < parts.tensor_count; i++) {
        CU_ASSERT_EQUAL(written[i], parts.tensors[i].rows * parts.tensors[i].columns);
    }
    const tensor_list *dense = &spread->model->graph.tensors;
    CU_ASSERT(is_same_on_all_ranks(dense->weights, dense->float_count));
}

/* With these keys under `train`. */
static const sb_job *job_with(const char *job_text, const char *train)
{
    const sb_job *job = NULL;
    const char *text = NULL;
    MUST(arena_print(&test_memory, &text, "%s\ntrain: {%s}", job_text, train));
    MUST(job_parse(&test_memory, "job", span_of(text), NULL, &job));
    return job;
}

static network *network_of(sb_context *context, const char *job_text, const char *train)
{
    network *n = new_network(context, job_with(job_text, train), DENSE_INPUTS, SB_DEDUP_AUTO);
    MUST(model_keep_average(&test_memory, n->model));
    return n;
}

/* Both ways to update the dense model. Each call has the next layout of nodes. */
static void assert_ranks_do_not_matter(const char *job_text)
{
    static int layout;
    sb_context *self = NULL;
    MUST(context_alone(&test_memory, world, &self));
    sb_context *on_nodes = context_on_nodes(NEW(spy, 1), layout++);
    on_nodes->threads = 2;
    on_nodes->grain = 20;
    use_threads(2, 20);
    network *whole = network_of(world, job_text, "");
    use_threads(1, USUAL_GRAIN);
    network *shared = network_of(on_nodes, job_text, "dense_update: shared");
    network *alone = network_of(self, job_text, "");
    CU_ASSERT(!whole->sum.is_shared && shared->sum.is_shared == (world->size > 1));
    const int64_t sample_counts[] = {23, 1, 0, 2, 240};
    for (int step = 0; step < COUNT_OF(sample_counts); step++) {
        double expected = train_on(alone, (uint64_t)step, sample_counts[step]);
        CU_ASSERT_DOUBLE_EQUAL(train_on(whole, (uint64_t)step, sample_counts[step]), expected,
                               1e-5);
        CU_ASSERT_DOUBLE_EQUAL(train_on(shared, (uint64_t)step, sample_counts[step]), expected,
                               1e-5);
    }
    assert_same_state(whole, alone);
    assert_same_state(shared, alone);
    arena_release(&test_memory);
}

static void dlrm_trains_alike_on_any_number_of_ranks_and_threads(void)
{
    assert_ranks_do_not_matter(TABLES
                               "model: {type: dlrm, bottom: [6, 4], top: [8, 1]}\n"
                               "optimizer: {sparse: {type: sgd, lr: 0.5},\n"
                               "            dense: {type: rowwise_adagrad, lr: 0.05, eps: 0.01}}");
}

static void dcn_trains_alike_on_any_number_of_ranks_and_threads(void)
{
    assert_ranks_do_not_matter(
        TABLES "model: {type: dcn, bottom: [5], top: [8, 1], cross_layers: 2, cross_rank: 3}\n"
               "optimizer: {sparse: {type: adam, eps: 0.01}, dense: {type: sgd, lr: 0.3}}");
}

static void dropout_decay_clipping_and_schedules_do_not_depend_on_the_ranks(void)
{
    assert_ranks_do_not_matter(
        TABLES
        "model: {type: dcn, bottom: [5], top: [16, 8, 1], cross_layers: 2, dropout: 0.4}\n"
        "optimizer: {sparse: {type: sgd, lr: 0.5, weight_decay: 0.1}, dense: {type: sgd, lr: "
        "0.3},\n"
        "  warmup_steps: 2, decay: cosine, decay_steps: 3, clip_norm: 0.1, clip_pooled: 0.002}");
}

static void adam_and_the_average_do_not_depend_on_the_ranks(void)
{
    assert_ranks_do_not_matter(
        TABLES "model: {type: dlrm, bottom: [9, 4], top: [7, 5, 1]}\n"
               "optimizer: {dense: {type: adam, lr: 0.05, eps: 0.01}, averaging: 0.5}");
}

/* Its one row and its bias leave a piece and most shares empty. */
static void a_model_of_one_layer_does_not_depend_on_the_ranks(void)
{
    assert_ranks_do_not_matter(TABLES "model: {type: graph, heads: [{inputs: [a, b, dense]}]}\n"
                                      "optimizer: {dense: {type: adagrad, lr: 0.05, eps: 0.01}}");
}

#define SMALL_MODEL \
    TABLES "model: {type: dlrm, bottom: [6, 4], top: [8, 1]}\n" \
           "optimizer: {dense: {type: sgd, lr: 1}}"

/* A step's gradients are below 1, and bf16 rounds a term by at most 2^-8 of it. */
static void a_bf16_sum_is_near_the_fp32_one_and_keeps_the_copies_equal(void)
{
    sb_context *context = context_on_nodes(NEW(spy, 1), 2);
    network *exact = network_of(context, SMALL_MODEL, "dense_update: shared");
    network *rounded = network_of(context, SMALL_MODEL, "dense_wire_dtype: bf16");
    CU_ASSERT_EQUAL(train_on(rounded, 1, 100), train_on(exact, 1, 100));
    int64_t count = exact->model->graph.tensors.float_count;
    const float *weights = rounded->model->graph.tensors.weights;
    const double *expected = as_doubles(exact->model->graph.tensors.weights, count);
    CU_ASSERT(all_close(weights, expected, count, 0x1p-8));
    CU_ASSERT(rounded->sum.is_shared == (world->size > 1) &&
              (world->size == 1 || rounded->sum.pieces->halves));
    CU_ASSERT(is_same_on_all_ranks(weights, count));
}

static int64_t collectives_of_step(const char *job_text)
{
    spy *s = NEW(spy, 1);
    network *n = network_of(context_on_nodes(s, 0), job_text, "");
    train_on(n, 1, 50);
    s->begun = 0;
    train_on(n, 2, 50);
    return s->begun;
}

static void a_data_parallel_table_adds_no_collective(void)
{
    CU_ASSERT_EQUAL(
        collectives_of_step(SMALL_MODEL),
        collectives_of_step("tables: [{name: a, rows: 30, dim: 4, sharding: row_wise},\n"
                            "         {name: b, rows: 30, dim: 4, sharding: row_wise}]\n"
                            "model: {type: dlrm, bottom: [6, 4], top: [8, 1]}"));
}

/* Stands in for a model's products, to watch or to spoil the layers' weight gradients. */
static struct {
    product_backend products;
    const product_backend *real;
    const spy *transport;
    int layers_before_fault; /* negative for no fault */
    int64_t exchanges[4];    /* that had begun before each layer, on the way back */
    int layer;
} way_back;

static sb_status watch_layer(product_workspace *w, sb_matrix out, typed_matrix left,
                             typed_matrix right, bool adds)
{
    way_back.exchanges[way_back.layer] = way_back.transport->exchanges;
    return way_back.layer++ == way_back.layers_before_fault
               ? REFUSE("a product failed")
               : way_back.real->multiply_transposed(w, out, left, right, adds);
}

/* With four layers and a shared update, on uneven nodes. */
static network *watched_network(int layers_before_fault)
{
    spy *s = NEW(spy, 1);
    network *n = network_of(context_on_nodes(s, 2), SMALL_MODEL, "dense_update: shared");
    way_back.real = n->model->products[FOR_GRADIENTS];
    way_back.products = *way_back.real;
    way_back.products.multiply_transposed = watch_layer;
    way_back.transport = s;
    way_back.layers_before_fault = layers_before_fault;
    way_back.layer = 0;
    n->model->products[FOR_GRADIENTS] = &way_back.products;
    return n;
}

static void the_shared_sum_begins_on_the_way_back(void)
{
    train_on(watched_network(-1), 1, 14);
    CU_ASSERT_EQUAL(way_back.exchanges[3] > way_back.exchanges[0], world->size > 1);
}

/* The first fault comes before the later layers' sum begins, and the last while it travels. */
static void a_fault_on_the_way_back_is_the_same_error_on_all_and_changes_nothing(void)
{
    for (int layer = 0; layer < 4; layer++) {
        network *n = watched_network(is_last_rank() ? layer : -1);
        const tensor_list *dense = &n->model->graph.tensors;
        const double *before = as_doubles(dense->weights, dense->float_count);
        samples s = draw_samples(n, 1, 14);
        ASSERT_REFUSED(network_train_step(n, &s, SB_OK, NULL, &(double){0}),
                       "step 1: a product failed");
        CU_ASSERT(all_close(dense->weights, before, dense->float_count, 0));
        CU_ASSERT(!n->context->in_flight && sb_collection_steps(n->tables) == 0);
    }
}

/* The weights of the dense model or of the replicated table, before and after one step of SGD. */
static void step_once(const char *keys, bool of_table, double **before, const float **after,
                      int64_t *count)
{
    const sb_job *job = NULL;
    const char *text = NULL;
    MUST(arena_print(&test_memory, &text,
                     TABLES "model: {type: dlrm, bottom: [4], top: [1]}\noptimizer: {%s}", keys));
    MUST(job_parse(&test_memory, "job", span_of(text), NULL, &job));
    network *n = new_network(world, job, DENSE_INPUTS, SB_DEDUP_AUTO);
    sb_matrix weights =
        of_table ? n->tables->owner.shards[n->tables->owner.shard_count - 1].parameters.weights
                 : n->model->graph.tensors.first->next->next->weights;
    *count = weights.rows * weights.columns;
    *before = as_doubles(weights.data, *count);
    train_on(n, 1, 500);
    *after = weights.data;
}

#define PLAIN_SGD "sparse: {type: sgd, lr: 1}, dense: {type: sgd, lr: 1}"
#define DECAYING_SGD \
    "sparse: {type: sgd, lr: 1, weight_decay: 0.4}, dense: {type: sgd, lr: 1, weight_decay: 0.4}"

static void warm_up_scales_the_step_and_weight_decay_the_weights(void)
{
    for (int of_table = 0; of_table < 2; of_table++) {
        double *expected = NULL;
        const float *plain = NULL;
        const float *changed = NULL;
        int64_t count = 0;
        step_once(PLAIN_SGD, of_table, &expected, &plain, &count);
        step_once(DECAYING_SGD ", warmup_steps: 4", of_table, &expected, &changed, &count);
        for (int64_t i = 0; i < count; i++) {
            expected[i] = expected[i] * (1 - 0.4 / 4) + (plain[i] - expected[i]) / 4;
        }
        CU_ASSERT(all_close(changed, expected, count, 1e-6));
    }
}

/* No row of the table has a tenth of the 500 samples. */
static void clipping_bounds_a_step(void)
{
    for (int of_table = 0; of_table < 2; of_table++) {
        double *before = NULL;
        const float *after = NULL;
        int64_t count = 0;
        step_once(PLAIN_SGD, of_table, &before, &after, &count);
        double most = 0;
        for (int64_t i = 0; i < count; i++) {
            most = fmax(most, fabs(after[i] - before[i]));
        }
        step_once(PLAIN_SGD ", clip_norm: 5e-6, clip_pooled: 1e-7", of_table, &before, &after,
                  &count);
        CU_ASSERT(most > 1e-4 && all_close(after, before, count, 5e-6));
    }
}

static sb_status read_nothing(void *reader)
{
    (void)reader;
    return SB_OK;
}

static void a_steady_step_allocates_nothing(void)
{
    const sb_job *job = NULL;
    MUST(job_load(&test_memory,
                  write_text("job.yaml", TABLES "model: {type: dlrm, bottom: [4], top: [8, 1]}"),
                  NULL, &job));
    use_threads(2, 20);
    network *n = new_network(world, job, DENSE_INPUTS, SB_DEDUP_AUTO);
    use_threads(1, USUAL_GRAIN);
    samples steps[] = {draw_samples(n, 1, 300), draw_samples(n, 2, 200), draw_samples(n, 3, 250)};
    for (int round = 0; round < 2; round++) {
        take_allocation_count();
        for (int step = 0; step < 6; step++) {
            double loss = 0;
            MUST(network_train_step(n, &steps[step % 3], SB_OK,
                                    &(lookahead){read_nothing, NULL, &steps[(step + 1) % 3]},
                                    &loss));
        }
        CU_ASSERT_EQUAL(take_allocation_count() > 0, round == 0);
    }
}

/* Takes a first step, which also begins the lookup of a larger second, while one allocation of the
 * last rank fails. Returns whether the step had that many. */
static bool step_without_allocation(sb_context *context, const network_request *request,
                                    int64_t number)
{
    SCOPED_ARENA(memory);
    network n = {0};
    MUST(network_init(&memory, context, request, &n));
    const tensor_list *dense = &n.model->graph.tensors;
    const double *before = as_doubles(dense->weights, dense->float_count);
    samples first = draw_samples(&n, 1, 14);
    samples second = draw_samples(&n, 2, 300);
    take_allocation_count();
    fail_allocation(is_last_rank() ? number : 0);
    sb_status status = network_train_step(&n, &first, SB_OK,
                                          &(lookahead){read_nothing, NULL, &second}, &(double){0});
    fail_allocation(0);
    int64_t of_last_rank[] = {take_allocation_count(), status != SB_OK};
    MUST(comm_broadcast(context, context->size - 1, of_last_rank, sizeof of_last_rank));
    if (of_last_rank[1]) {
        ASSERT_FAILS(status, SB_ERROR_MEMORY, "cannot allocate");
        CU_ASSERT(all_close(dense->weights, before, dense->float_count, 0));
    } else {
        MUST(status); /* sorting ahead is given up without an error */
    }
    CU_ASSERT_EQUAL(sb_collection_steps(n.tables), !of_last_rank[1]);
    return of_last_rank[0] >= number;
}

/* On uneven nodes, in two levels and with a shared update. A stride of 1 tries every allocation. */
static void a_failed_allocation_anywhere_in_a_step_is_the_same_error_on_all(void)
{
    enum { STRIDE = 23 };
    sb_context *context = relayed_context(NEW(spy, 1), 2);
    network_request request = request_for(context, job_with(SMALL_MODEL, "dense_update: shared"),
                                          DENSE_INPUTS, SB_DEDUP_AUTO);
    int64_t number = world->size;
    while (step_without_allocation(context, &request, number)) {
        number += STRIDE;
    }
    CU_ASSERT(number > 50);
}

/* Two towers, a lookup without gradient, clipping and a schedule, on batches that take turns. */
static void a_steady_step_of_several_lookups_allocates_nothing(void)
{
    static const sb_lookup_options options[] = {
        {sizeof *options, .weight_gradients = true},
        {sizeof *options, .no_gradient = true},
        {sizeof *options, .unexpanded = true},
    };
    sb_collection *c = course_tables(SB_FP32, SB_FP32);
    sb_batch *batches[] = {batch_of(course_batch(0)), batch_of(course_batch(1))};
    sb_matrix pooled = course_output(course_outputs(c), 0);
    sb_optimizer slower = {sizeof slower, SB_OPTIMIZER_ROWWISE_ADAGRAD, .lr = 0.01};
    float *of_weights =
        NEW(float, arrays_of(batches[0]).values.count + arrays_of(batches[1]).values.count);
    for (int step = 0; step < 8; step++) {
        if (step == 4) {
            take_allocation_count();
        }
        sb_lookup *l[COUNT_OF(options)];
        for (int i = 0; i < COUNT_OF(options); i++) {
            MUST(sb_lookup_begin_with(c, batches[(step + i) % 2], &options[i], &l[i]));
            MUST(sb_lookup_wait(l[i], options[i].unexpanded ? (sb_matrix){0} : pooled));
        }
        double norm = 0;
        MUST(sb_lookup_backward(l[2], (sb_matrix){0}));
        MUST(sb_lookup_discard(l[1]));
        MUST(sb_lookup_backward_weighted(l[0], pooled, of_weights,
                                         arrays_of(batches[step % 2]).values.count));
        MUST(sb_collection_gradient_norm(c, &norm));
        MUST(sb_collection_scale_gradients(c, 1 / (1 + norm)));
        MUST(sb_collection_set_optimizer(c, 1, &slower));
        MUST(sb_collection_step(c));
    }
    CU_ASSERT_EQUAL(take_allocation_count(), 0);
}

const CU_TestInfo NETWORK_TESTS[] = {
    TEST(dlrm_trains_alike_on_any_number_of_ranks_and_threads),
    TEST(dcn_trains_alike_on_any_number_of_ranks_and_threads),
    TEST(dropout_decay_clipping_and_schedules_do_not_depend_on_the_ranks),
    TEST(adam_and_the_average_do_not_depend_on_the_ranks),
    TEST(a_model_of_one_layer_does_not_depend_on_the_ranks),
    TEST(a_bf16_sum_is_near_the_fp32_one_and_keeps_the_copies_equal),
    TEST(a_data_parallel_table_adds_no_collective),
    TEST(the_shared_sum_begins_on_the_way_back),
    TEST(a_fault_on_the_way_back_is_the_same_error_on_all_and_changes_nothing),
    TEST(warm_up_scales_the_step_and_weight_decay_the_weights),
    TEST(clipping_bounds_a_step),
    TEST(a_steady_step_allocates_nothing),
    TEST(a_failed_allocation_anywhere_in_a_step_is_the_same_error_on_all),
    TEST(a_steady_step_of_several_lookups_allocates_nothing),
    CU_TEST_INFO_NULL,
};
