/* Waits that end early, by a deadline or an interrupt. The broken contexts keep their buffers on
 * purpose, so leaks are ignored. */
#include "comm/collective.h"
#include "comm/exchange.h"
#include "ranks/spy.h"

static bool say_yes_the_second_time(void *calls)
{
    return ++*(int *)calls == 2;
}

/* The last rank comes only after the others have destroyed their contexts. Their abandoned vote
 * then completes, which MPI needs before it ends. */
static void a_wait_for_a_late_rank_asks_at_a_bounded_rate_and_is_interrupted(void)
{
    int calls = INT16_MAX;
    sb_context_options options = {sizeof options, .should_interrupt = say_yes_the_second_time,
                                  .user = &calls};
    sb_context *context = NULL;
    ignore_leaks(true);
    MUST(new_context(&options, &context));
    if (!is_last_rank()) {
        double start = clock_seconds();
        calls = 0;
        ASSERT_FAILS(sb_context_agree(context, SB_OK), SB_ERROR_COMMUNICATION,
                     "was interrupted while it waited for other ranks");
        CU_ASSERT(clock_seconds() - start >= 0.1);
        ASSERT_FAILS(comm_barrier(context), SB_ERROR_COMMUNICATION, "was interrupted");
        CU_ASSERT_EQUAL(calls, 2);
        sb_context_destroy(context);
    }
    MUST(comm_barrier(world));
    if (is_last_rank()) {
        MUST(sb_context_agree(context, SB_OK));
        sb_context_destroy(context);
    }
    MUST(comm_barrier(world));
    ignore_leaks(false);
}

static bool has_stalled(void *s)
{
    return ((spy *)s)->has_stalled;
}

static sb_context *new_interruptible_context(spy *s)
{
    sb_transport table = spy_table(s);
    sb_context_options options = {sizeof options, .should_interrupt = has_stalled, .user = s};
    sb_context *context = NULL;
    MUST(sb_context_create_with_transport(&table, &options, &context));
    return context;
}

/* As a transport would that had not let go. Freed memory shows under AddressSanitizer, and a buffer
 * of 2 MiB or more in any build, since it is unmapped. */
static void write_late(const spy *s)
{
    CU_ASSERT(s->destroy_calls == 1 && s->was_broken);
    memset(s->received, 0x55, s->received_bytes);
}

static void a_wait_ends_at_its_deadline_and_its_result_never_reaches_the_stack(void)
{
    spy s = {0};
    int64_t value = 7;
    ignore_leaks(true);
    sb_context *context = new_interruptible_context(&s);
    ignore_leaks(false);
    context->should_interrupt = NULL;
    context->timeout_s = 0.01;
    s.stalls_at = s.begun + 1;
    meter_switch(&context->meter, DOING_INPUT_DIST);
    ASSERT_FAILS(comm_reduce_ints(context, COMM_SUM, &value, 1), SB_ERROR_COMMUNICATION,
                 "waited 0.01 s for other ranks in input_dist");
    ASSERT_FAILS(comm_barrier(context), SB_ERROR_COMMUNICATION, "has stalled");
    sb_context_destroy(context);
    write_late(&s);
    CU_ASSERT_EQUAL(value, 7);
}

static void the_buffer_of_an_abandoned_exchange_is_not_replaced_by_a_larger_one(void)
{
    SCOPED_ARENA(memory);
    spy s = {0};
    exchange x;
    ignore_leaks(true);
    sb_context *context = new_interruptible_context(&s);
    MUST(exchange_init_sizes(&memory, context, &x));
    ignore_leaks(false);
    const float *buffer = x.buffer;
    s.stalls_at = s.begun + 1;
    ASSERT_FAILS(exchange_run(&x, HOME, DOING_OTHER), SB_ERROR_COMMUNICATION, "was interrupted");
    exchange_claim(&x, HOME, 0, 100000);
    ASSERT_FAILS(exchange_reserve(&memory, &x), SB_ERROR_COMMUNICATION, "was interrupted");
    CU_ASSERT_PTR_EQUAL(x.buffer, buffer);
    sb_context_destroy(context);
}

static const sb_table TABLE = {sizeof TABLE, "t", 84, 512, .sharding = SB_SHARDING_ROW_WISE};

/* The context lives on in the collection, which the caller destroys. */
static sb_collection *new_tables(sb_context *context)
{
    sb_optimizer optimizer = {.struct_size = sizeof optimizer};
    sb_collection_options options = {sizeof options, &TABLE, 1, &optimizer, .dedup = SB_DEDUP_OFF};
    sb_collection *c = NULL;
    MUST(sb_collection_create(context, &options, &c));
    sb_context_destroy(context);
    return c;
}

static sb_batch *new_batch(int64_t samples)
{
    int64_t *ids = NEW(int64_t, samples);
    for (int64_t i = 0; i < samples; i++) {
        ids[i] = i % TABLE.rows;
    }
    return batch_of(one_id_bags(&TABLE.name, 1, ids, samples));
}

static sb_status take_step(sb_collection *c, int64_t samples)
{
    sb_matrix pooled = new_matrix(samples, TABLE.dim);
    SB_TRY(sb_collection_forward(c, new_batch(samples), pooled));
    return sb_collection_backward(c, pooled);
}

static void a_step_can_time_out_in_any_collective_and_then_be_destroyed(void)
{
    enum { SAMPLES = 10 };
    int64_t stalls = 0;
    ignore_leaks(true);
    for (bool has_failed = true; has_failed; stalls += has_failed) {
        spy s = {0};
        sb_context *context = new_interruptible_context(&s);
        sb_collection *c = new_tables(context);
        s.stalls_at = s.begun + stalls + 1;
        s.blocks = true; /* so that no other collective can meet the deadline */
        context->timeout_s = 1e-4;
        sb_status status = take_step(c, SAMPLES);
        has_failed = status != SB_OK;
        CU_ASSERT_EQUAL(has_failed, s.has_stalled);
        if (has_failed) {
            ASSERT_FAILS(status, SB_ERROR_COMMUNICATION, "has stalled");
            ASSERT_FAILS(take_step(c, SAMPLES), SB_ERROR_COMMUNICATION, "has stalled");
        }
        sb_collection_destroy(c);
        if (has_failed) {
            write_late(&s);
        }
    }
    ignore_leaks(false);
    CU_ASSERT(stalls >= 5); /* four exchanges, and the backward's roll call */
}

static sb_status end_both(sb_collection *c, sb_lookup **two, sb_matrix pooled)
{
    SB_TRY(sb_lookup_wait(two[0], pooled));
    SB_TRY(sb_lookup_wait(two[1], pooled));
    SB_TRY(sb_lookup_backward(two[1], pooled));
    SB_TRY(sb_lookup_backward(two[0], pooled));
    return sb_collection_step(c);
}

/* An error of input would tell the caller that the ranks agree, and can go on. */
static void open_lookups_of_a_broken_context_fail_with_its_cause_in_any_state(void)
{
    sb_matrix pooled = new_matrix(10, TABLE.dim);
    ignore_leaks(true);
    for (int64_t stalls = 0, has_failed = true; has_failed; stalls++) {
        spy s = {0};
        sb_context *context = new_interruptible_context(&s);
        sb_collection *c = new_tables(context);
        sb_lookup *two[2];
        s.blocks = true;
        MUST(sb_lookup_begin(c, new_batch(pooled.rows), &two[0]));
        MUST(sb_lookup_begin(c, new_batch(pooled.rows), &two[1]));
        s.stalls_at = s.begun + stalls + 1;
        context->timeout_s = 1e-4;
        sb_status status = end_both(c, two, pooled);
        has_failed = status != SB_OK;
        CU_ASSERT(has_failed || stalls >= 8);
        if (has_failed) {
            ASSERT_FAILS(status, SB_ERROR_COMMUNICATION, "has stalled");
            ASSERT_FAILS(sb_lookup_wait(two[0], pooled), SB_ERROR_COMMUNICATION, "has stalled");
            ASSERT_FAILS(sb_lookup_backward(two[1], pooled), SB_ERROR_COMMUNICATION, "has stalled");
            ASSERT_FAILS(sb_collection_step(c), SB_ERROR_COMMUNICATION, "has stalled");
        }
        sb_collection_destroy(c);
    }
    ignore_leaks(false);
}

static void an_interrupted_exchange_keeps_its_buffer_after_the_collection_is_destroyed(void)
{
    const int64_t samples = 1100; /* whose vectors take more than 2 MiB */
    spy s = {0};
    ignore_leaks(true);
    sb_collection *c = new_tables(new_interruptible_context(&s));
    MUST(take_step(c, samples));
    int64_t before = s.begun;
    MUST(take_step(c, samples));
    s.stalls_at = s.begun + s.latest_exchange - before;
    ASSERT_FAILS(take_step(c, samples), SB_ERROR_COMMUNICATION,
                 "was interrupted while it waited for other ranks in grad_dist");
    ASSERT_FAILS(take_step(c, samples), SB_ERROR_COMMUNICATION, "was interrupted");
    sb_collection_destroy(c);
    ignore_leaks(false);
    write_late(&s);
}

static void destroying_a_collection_whose_prefetch_has_stalled_can_be_interrupted(void)
{
    spy s = {0};
    sb_batch *batch = new_batch(10);
    ignore_leaks(true);
    sb_collection *c = new_tables(new_interruptible_context(&s));
    int64_t before = s.begun;
    MUST(sb_collection_prefetch(c, batch));
    int64_t ids_at = s.latest_exchange - before;
    sb_collection_destroy(c);
    CU_ASSERT(!s.was_broken);

    s = (spy){0};
    c = new_tables(new_interruptible_context(&s));
    s.stalls_at = s.begun + ids_at;
    MUST(sb_collection_prefetch(c, batch));
    sb_collection_destroy(c);
    ignore_leaks(false);
    write_late(&s);
}

const CU_TestInfo INTERRUPT_TESTS[] = {
    TEST(a_wait_for_a_late_rank_asks_at_a_bounded_rate_and_is_interrupted),
    TEST(a_wait_ends_at_its_deadline_and_its_result_never_reaches_the_stack),
    TEST(the_buffer_of_an_abandoned_exchange_is_not_replaced_by_a_larger_one),
    TEST(a_step_can_time_out_in_any_collective_and_then_be_destroyed),
    TEST(open_lookups_of_a_broken_context_fail_with_its_cause_in_any_state),
    TEST(an_interrupted_exchange_keeps_its_buffer_after_the_collection_is_destroyed),
    TEST(destroying_a_collection_whose_prefetch_has_stalled_can_be_interrupted),
    CU_TEST_INFO_NULL,
};
