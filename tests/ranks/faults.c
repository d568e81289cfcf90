/* A fault on one rank gives all ranks the same error, changes no weight, and hangs nobody. */
#include <limits.h>

#include "comm/collective.h"
#include "embed/lookup.h"
#include "ranks/networks.h"

enum { ROWS = 84, DIM = 4 };
static const char *const KEY[] = {"t"};
static const sb_table TABLE = {sizeof TABLE, "t", ROWS, DIM, .sharding = SB_SHARDING_ROW_WISE};

static sb_matrix ones(int64_t rows)
{
    sb_matrix m = new_matrix(rows, DIM);
    for (int64_t i = 0; i < rows * DIM; i++) {
        m.data[i] = 1;
    }
    return m;
}

/* Each shard's first row is looked up once by every rank, so SGD at lr 1 lowers it by the number of
 * ranks. */
static void assert_takes_a_step(sb_collection *c, float start)
{
    int64_t *first_rows = NEW(int64_t, world->size);
    for (int64_t rank = 0; rank < world->size; rank++) {
        first_rows[rank] = rank * ROWS / world->size;
    }
    MUST(forward(c, one_id_bags(KEY, 1, first_rows, world->size), new_matrix(world->size, DIM)));
    MUST(sb_collection_backward(c, ones(world->size)));
    CU_ASSERT_DOUBLE_EQUAL(shard_at(c, 0).weights.data[0], start - (float)world->size, 1e-5);
}

static void a_bad_batch_on_one_rank_fails_all_and_the_next_batch_works(void)
{
    sb_collection *c = new_collection(world, &TABLE, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_OFF);
    float start = shard_at(c, 0).weights.data[0];
    const char *message = NULL;
    MUST(arena_print(&test_memory, &message, "rank %d: key \"t\": id 84", world->size - 1));
    MUST(forward(c, one_id_bags(KEY, 1, (int64_t[]){0}, 1), new_matrix(1, DIM)));
    ASSERT_REFUSED(forward(c, one_id_bags(KEY, 1, (int64_t[]){is_last_rank() ? ROWS : 0}, 1),
                           new_matrix(1, DIM)),
                   message);
    ASSERT_REFUSED(sb_collection_backward(c, ones(1)), "needs a successful forward");
    assert_takes_a_step(c, start);
    ASSERT_REFUSED(sb_collection_backward(c, ones(world->size)), "needs a successful forward");
}

static void a_wrong_shape_on_one_rank_fails_all(void)
{
    sb_collection *c = new_collection(world, &TABLE, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_OFF);
    float start = shard_at(c, 0).weights.data[0];
    sb_batch_arrays batch = one_id_bags(KEY, 1, (int64_t[]){0}, 1);
    ASSERT_REFUSED(forward(c, batch, new_matrix(1, DIM + is_last_rank())), "the output is [1, 5]");
    MUST(forward(c, batch, new_matrix(1, DIM)));
    ASSERT_REFUSED(sb_collection_backward(c, ones(1 + is_last_rank())), "the gradient is [2, 4]");
    assert_takes_a_step(c, start);
}

static sb_status fault_of(int rank)
{
    return world->rank >= rank ? REFUSE("rank %d slipped", world->rank) : SB_OK;
}

/* The lookup is the second, so there is room for it, and no vote has an exchange of its own. */
static void assert_faults_ride(sb_context *context, spy *s, int first_failed)
{
    sb_collection *c = new_collection(context, &TABLE, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_OFF);
    float start = shard_at(c, 0).weights.data[0];
    const char *message = NULL;
    MUST(arena_print(&test_memory, &message, "rank %d slipped", first_failed));
    sb_batch *batch = batch_of(one_id_bags(KEY, 1, (int64_t[]){0}, 1));
    lookup_output output = {new_matrix(1, DIM), FOR_TRAINING};
    MUST(sb_collection_evaluate(c, batch, output.pooled));
    lookup *l = NULL;
    MUST(lookup_begin(c, (lookup_request){.batch = batch}, collection_call(c, "test"), SB_OK, &l));
    MUST(lookup_pool(l, output, NULL, fault_of(first_failed)));
    ASSERT_REFUSED(lookup_expand(l), message);
    MUST(lookup_pool(l, output, NULL, SB_OK));
    MUST(lookup_expand(l));
    int64_t before = s->exchanges;
    ASSERT_REFUSED(step_prepare(l, ones(1), 1, NULL, fault_of(first_failed), &(bool){false}),
                   message);
    CU_ASSERT_EQUAL(s->exchanges - before, 1 + context->nodes.has_relays);
    MUST(lookup_discard(l));
    assert_takes_a_step(c, start);
}

static void a_fault_that_rides_on_an_exchange_reaches_all_ranks_through_any_relays(void)
{
    for (int layout = 0; layout <= NODE_LAYOUT_COUNT; layout++) {
        spy *s = NEW(spy, 1);
        sb_context *context = layout ? relayed_context(s, layout) : new_spied_context(s);
        assert_faults_ride(context, s, world->size - 1);
        assert_faults_ride(context, s, world->size / 3);
        arena_release(&test_memory);
    }
}

/* Only rank 0 keeps its lookups open, so the ranks differ in whether theirs have the room. */
static void small_lookups_do_not_each_get_the_buffers_of_a_large_one(void)
{
    enum { SAMPLES = 1 << 18, OPEN = 20 };
    sb_collection *c = new_collection(world, &TABLE, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_OFF);
    float start = shard_at(c, 0).weights.data[0];
    int64_t count = is_last_rank() ? SAMPLES : 0;
    sb_batch *small = batch_of(one_id_bags(KEY, 1, (int64_t[]){0}, 1));
    MUST(sb_collection_evaluate(c, batch_of(one_id_bags(KEY, 1, NEW(int64_t, count), count)),
                                new_matrix(count, DIM)));
    for (int i = 0; i < OPEN; i++) {
        sb_lookup *l = NULL;
        take_allocated_bytes();
        MUST(sb_lookup_begin(c, small, &l));
        MUST(world->rank > 0 ? sb_lookup_discard(l) : SB_OK);
    }
    CU_ASSERT(take_allocated_bytes() < SAMPLES);
    assert_takes_a_step(c, start);
}

/* Lowers the limit step by step. Ids all go to one owner, whose side is the first to pass it. */
static void an_exchange_past_int_counts_is_refused_and_one_below_them_is_right(void)
{
    enum { SAMPLES = 500 };
    sb_collection *c = new_collection(world, &TABLE, 1, (sb_optimizer){.lr = 1}, SB_DEDUP_OFF);
    float start = shard_at(c, 0).weights.data[0];
    float first_weight = start;
    MUST(comm_broadcast(world, 0, &first_weight, sizeof first_weight));
    sb_batch_arrays batch = one_id_bags(KEY, 1, NEW(int64_t, SAMPLES), SAMPLES);
    int64_t owners_words = (int64_t)SAMPLES * DIM * world->size;
    int64_t margin = (4 * world->size + 1) * (int64_t)LINE_FLOATS; /* for ballots and alignment */
    for (int64_t limit = owners_words + margin; limit > 0;
         limit -= limit > owners_words ? margin : 1000) {
        sb_matrix pooled = new_matrix(SAMPLES, DIM);
        world->max_exchange_words = limit;
        if (limit > owners_words) {
            MUST(forward(c, batch, pooled));
            CU_ASSERT_EQUAL(matrix_row(pooled, SAMPLES - 1)[0], first_weight);
        } else {
            ASSERT_REFUSED(forward(c, batch, pooled), "rank 0 would exchange");
        }
    }
    world->max_exchange_words = INT_MAX;
    assert_takes_a_step(c, start);
}

static sb_status create(sb_table table, double lr)
{
    sb_optimizer optimizer = {sizeof optimizer, .lr = lr};
    sb_collection_options options = {sizeof options, &table, 1, .optimizer = &optimizer};
    sb_collection *c = NULL;
    sb_status status = sb_collection_create(world, &options, &c);
    CU_ASSERT_EQUAL(c == NULL, status != SB_OK);
    sb_collection_destroy(c);
    return status;
}

static void a_bad_description_on_one_rank_fails_all(void)
{
    ASSERT_REFUSED(create(TABLE, is_last_rank() ? -1 : 1), "lr >= 0");
    sb_table table = TABLE;
    table.dim = is_last_rank() ? 0 : DIM;
    ASSERT_REFUSED(create(table, 1), "table \"t\": dim must be");
    table.dim = 1024;
    table.rows = INT64_C(1) << 40;
    ASSERT_REFUSED(create(table, 1), "the largest tables are \"t\" (4.0 PiB");
    table = (sb_table){sizeof table, is_last_rank() ? "\xff" : "t", .rows = ROWS, .dim = DIM};
    ASSERT_REFUSED(create(table, 1), "is not UTF-8");
}

static void all_ranks_get_the_error_of_the_lowest_that_failed(void)
{
    int lowest = world->size / 2;
    const char *message = NULL;
    MUST(arena_print(&test_memory, &message, "from %d", lowest));
    sb_status local =
        world->rank >= lowest ? status_new(SB_ERROR_IO, "from %d", world->rank) : SB_OK;
    ASSERT_FAILS(sb_context_agree(world, local), SB_ERROR_IO, message);
}

const CU_TestInfo FAULT_TESTS[] = {
    TEST(a_bad_batch_on_one_rank_fails_all_and_the_next_batch_works),
    TEST(a_wrong_shape_on_one_rank_fails_all),
    TEST(an_exchange_past_int_counts_is_refused_and_one_below_them_is_right),
    TEST(a_bad_description_on_one_rank_fails_all),
    TEST(all_ranks_get_the_error_of_the_lowest_that_failed),
    TEST(a_fault_that_rides_on_an_exchange_reaches_all_ranks_through_any_relays),
    TEST(small_lookups_do_not_each_get_the_buffers_of_a_large_one),
    CU_TEST_INFO_NULL,
};
