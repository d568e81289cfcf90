/* Contexts on a caller's own collectives. */
#include <stdio.h>

#include "comm/collective.h"
#include "ranks/course.h"
#include "ranks/spy.h"

/* Whatever the outcome, the transport is destroyed once. */
static sb_status try_table(spy *s, sb_transport table, const sb_context_options *options)
{
    sb_context *context = world;
    sb_status status = sb_context_create_with_transport(&table, options, &context);
    CU_ASSERT_EQUAL(context == NULL, status != SB_OK);
    CU_ASSERT_EQUAL(s->destroy_calls, status != SB_OK);
    sb_context_destroy(context);
    CU_ASSERT_EQUAL(s->destroy_calls, 1);
    return status;
}

#define ASSERT_TABLE_FAILS(change, code, fragment) \
    do { \
        spy s = {0}; \
        sb_transport table = spy_table(&s); \
        change; \
        ASSERT_FAILS(try_table(&s, table, NULL), code, fragment); \
    } while (0)

static void a_table_that_lacks_a_collective_is_refused(void)
{
    sb_context *context = NULL;
    ASSERT_TABLE_FAILS(table.barrier = NULL, SB_ERROR_INPUT, "the transport has no barrier");
    ASSERT_TABLE_FAILS(table.broadcast = NULL, SB_ERROR_INPUT, "has no broadcast");
    ASSERT_TABLE_FAILS(table.all_reduce = NULL, SB_ERROR_INPUT, "has no all_reduce");
    ASSERT_TABLE_FAILS(table.all_gather = NULL, SB_ERROR_INPUT, "has no all_gather");
    ASSERT_TABLE_FAILS(table.all_to_all_v = NULL, SB_ERROR_INPUT, "has no all_to_all_v");
    ASSERT_REFUSED(sb_context_create_with_transport(NULL, NULL, &context), "transport is NULL");
    ASSERT_REFUSED(sb_context_create_with_transport(&(sb_transport){0}, NULL, &context),
                   "struct_size 0");
    ASSERT_REFUSED(sb_context_create_with_transport(
                       &(sb_transport){sizeof(sb_transport), .size = 2}, NULL, &context),
                   "has no barrier");
}

static const char *last_rank_says(int rank, int size)
{
    const char *text = NULL;
    MUST(arena_print(&test_memory, &text, "rank %d of %d, but its table says rank %d of %d",
                     world->size - 1, world->size, rank, size));
    return text;
}

static void a_wrong_rank_or_size_on_one_rank_is_refused_on_all(void)
{
    int size = world->size;
    const int claims[][2] = {{size - 2, size}, {size, size}, {size - 1, size + 1}, {size - 1, 0}};
    for (int i = 0; i < COUNT_OF(claims); i++) {
        ASSERT_TABLE_FAILS(
            if (is_last_rank()) {
                table.rank = claims[i][0];
                table.size = claims[i][1];
            },
            SB_ERROR_INPUT, last_rank_says(claims[i][0], claims[i][1]));
    }
    if (size > 1) {
        ASSERT_TABLE_FAILS((table.rank = 0, table.size = 1), SB_ERROR_INPUT, "says rank 0 of 1");
    }
}

// NOLINTBEGIN(readability-non-const-parameter): the table fixes the signatures
static sb_request_state reduction_result;

static sb_request_state reduce_nothing(void *self, const void *sent, void *received, int count,
                                       sb_reduce_type type, sb_reduce_op op, uint64_t *request)
{
    (void)self, (void)sent, (void)received, (void)count, (void)type, (void)op, (void)request;
    return reduction_result;
}
// NOLINTEND(readability-non-const-parameter)

static void blame_the_cable(void *self, char *text, size_t room)
{
    (void)self;
    snprintf(text, room, "the cable is out");
}

static void a_failure_of_the_transport_is_reported_with_its_text(void)
{
    ignore_leaks(true);
    reduction_result = SB_REQUEST_FAILED;
    ASSERT_TABLE_FAILS((table.all_reduce = reduce_nothing, table.explain = blame_the_cable),
                       SB_ERROR_COMMUNICATION,
                       "the transport failed in the work outside the steps: the cable is out");
    reduction_result = (sb_request_state)3;
    ASSERT_TABLE_FAILS((table.all_reduce = reduce_nothing, table.explain = NULL),
                       SB_ERROR_COMMUNICATION, "no reason");
    reduction_result = SB_REQUEST_PENDING;
    ASSERT_TABLE_FAILS((table.all_reduce = reduce_nothing, table.test = NULL),
                       SB_ERROR_COMMUNICATION, "has no test function");
    reduction_result = SB_REQUEST_COMPLETE;
    ASSERT_TABLE_FAILS(table.all_reduce = reduce_nothing, SB_ERROR_INPUT, "all_reduce counts 0");
    ignore_leaks(false);
}

/* It marks the count of collectives, so that a later call of the transport would show. */
static sb_request_state fail_test(void *self, uint64_t request)
{
    (void)request;
    ((spy *)self)->begun = -1;
    return SB_REQUEST_FAILED;
}

static void a_failure_during_progress_is_reported_by_the_next_call(void)
{
    static float floats[2];
    spy *s = NEW(spy, 1);
    transfer t;
    ignore_leaks(true);
    sb_context *context = new_spied_context(s);
    ignore_leaks(false);
    s->stalls_at = s->begun + 1;
    MUST(comm_sum_begin(context, DOING_DENSE_SUM, &floats[0], &floats[1], 1, &t));
    context->transport.test = fail_test;
    context->transport.explain = blame_the_cable;
    sb_context_progress(context);
    ASSERT_FAILS(transfer_end(&t), SB_ERROR_COMMUNICATION, "the cable is out");
    ASSERT_FAILS(sb_context_agree(context, SB_OK), SB_ERROR_COMMUNICATION, "the cable is out");
    CU_ASSERT_EQUAL(s->begun, -1);
}

static void bad_options_destroy_the_transport_as_a_working_one(void)
{
    spy s = {0};
    sb_context_options options = {sizeof options, .threads = is_last_rank() ? -1 : 0};
    ASSERT_REFUSED(try_table(&s, spy_table(&s), &options), "from 1 to 256 threads");
    CU_ASSERT(!s.was_broken);
}

static void ranks_learn_which_share_their_node(void)
{
    spy s = {0};
    sb_transport table = spy_table(&s);
    sb_context *context = NULL;
    table.node = 100 - world->rank % 3;
    MUST(sb_context_create_with_transport(&table, NULL, &context));
    CU_ASSERT_EQUAL(context_node_leader(context), world->rank % 3);
    CU_ASSERT_EQUAL(context_node_leader(world), 0);
    sb_context_destroy(context);
}

static void a_single_rank_needs_no_collectives(void)
{
    sb_table table = {sizeof table, "t", 9, 1, .sharding = SB_SHARDING_DATA_PARALLEL};
    sb_context *context = NULL;
    MUST(sb_context_create_with_transport(&(sb_transport){sizeof(sb_transport), .size = 1}, NULL,
                                          &context));
    sb_collection *c = new_collection(context, &table, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_AUTO);
    sb_context_destroy(context);
    sb_matrix pooled = new_matrix(1, 1);
    MUST(forward(c, one_id_bags(&table.name, 1, (int64_t[]){4}, 1), pooled));
    CU_ASSERT(pooled.data[0] != 0);
    MUST(sb_collection_backward(c, pooled));
    CU_ASSERT_EQUAL(shard_at(c, 0).weights.data[4], 0);
}

static void a_transport_that_blocks_gives_the_same_bits(void)
{
    spy *s = NEW(spy, 1);
    s->blocks = true;
    sb_collection *first = course_tables(SB_FP32, SB_FP32);
    sb_matrix expected = course_run(first);
    sb_context *usual = world;
    world = new_spied_context(s);
    CU_ASSERT(have_same_bits(course_run(course_tables_like(first)), expected));
    CU_ASSERT(s->exchanges > 0);
    world = usual;
}

static void collectives_that_outgrow_the_staging_buffers_arrive_whole(void)
{
    enum { COUNT = STAGING_BYTES / sizeof(int64_t) + 3 };
    int64_t size = world->size;
    int64_t *own = NEW(int64_t, COUNT);
    int64_t *sums = NEW(int64_t, COUNT);
    int64_t *all = NEW(int64_t, size * COUNT);
    for (int64_t i = 0; i < COUNT; i++) {
        own[i] = sums[i] = i * size + world->rank;
    }
    MUST(comm_gather_all(world, own, all, COUNT * sizeof *own));
    MUST(comm_reduce_ints(world, COMM_SUM, sums, COUNT));
    MUST(comm_broadcast(world, world->size - 1, own, COUNT * sizeof *own));
    int64_t wrong = 0;
    for (int64_t i = 0; i < COUNT; i++) {
        wrong += sums[i] != i * size * size + size * (size - 1) / 2;
        wrong += own[i] != i * size + size - 1;
        for (int64_t rank = 0; rank < size; rank++) {
            wrong += all[rank * COUNT + i] != i * size + rank;
        }
    }
    CU_ASSERT_EQUAL(wrong, 0);
}

/* The label is the parity of the id. */
static void write_parity_job(const char *path, int rows)
{
    FILE *data = fopen(test_path("parity.csv"), "w");
    FILE *job = fopen(path, "w");
    fprintf(data, "odd,id,noise\n");
    for (int row = 0; row < rows; row++) {
        fprintf(data, "%d,%d,%d\n", row % 2, row % 10, row % 3);
    }
    fprintf(job, "data: {train: parity.csv, eval_fraction: 0.1, label: odd, dense: [noise]}\n"
                 "tables: [{name: id, dim: 4}]\n"
                 "model: {type: dcn, bottom: [4], top: [8, 1], cross_layers: 1}\n"
                 "optimizer: {sparse: {lr: 0.3}, dense: {lr: 0.03}}\n"
                 "train: {batch_size: 20}\n");
    fclose(data);
    fclose(job);
}

static void a_job_trains_and_predicts_on_the_transport(void)
{
    enum { ROWS = 600 };
    const char *path = common_path("job.yaml");
    if (world->rank == 0) {
        write_parity_job(path, ROWS);
    }
    sb_train_options training = {sizeof training, .out = common_path("run")};
    sb_predict_options predicting = {sizeof predicting, training.out, common_path("parity.csv"),
                                     .out = common_path("scores.csv")};
    sb_train_result trained = {.struct_size = sizeof trained};
    sb_predict_result predicted = {.struct_size = sizeof predicted};
    sb_job *job = NULL;
    MUST(sb_job_load(path, NULL, &job));
    MUST(sb_train(world, job, &training, &trained));
    MUST(sb_predict(world, &predicting, &predicted));
    sb_job_destroy(job);
    CU_ASSERT(trained.eval.labels[0].auc > 0.99);
    CU_ASSERT_EQUAL(predicted.rows, ROWS);
}

const CU_TestInfo TRANSPORT_TESTS[] = {
    TEST(a_table_that_lacks_a_collective_is_refused),
    TEST(a_wrong_rank_or_size_on_one_rank_is_refused_on_all),
    TEST(a_failure_of_the_transport_is_reported_with_its_text),
    TEST(a_failure_during_progress_is_reported_by_the_next_call),
    TEST(bad_options_destroy_the_transport_as_a_working_one),
    TEST(ranks_learn_which_share_their_node),
    TEST(a_single_rank_needs_no_collectives),
    TEST(a_transport_that_blocks_gives_the_same_bits),
    TEST(collectives_that_outgrow_the_staging_buffers_arrive_whole),
    TEST(a_job_trains_and_predicts_on_the_transport),
    CU_TEST_INFO_NULL,
};
