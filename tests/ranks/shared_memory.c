/* What is particular to the shared-memory transport. With --forked, all other suites run on it. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/random.h"
#include "comm/collective.h"
#include "comm/exchange.h"
#include "ranks/world.h"

static const char *name_from(uint64_t tag)
{
    const char *name = NULL;
    MUST(arena_print(&test_memory, &name, "tests-%" PRIx64, tag));
    return name;
}

static sb_context *join_all(void)
{
    uint64_t tag = random_tag();
    sb_context *context = NULL;
    MUST(comm_broadcast(world, 0, &tag, sizeof tag));
    MUST(sb_context_create_shared(name_from(tag), world->rank, world->size, NULL, &context));
    return context;
}

/* From nothing to more than a ring holds. */
static int64_t block_words(int sender, int receiver)
{
    static const int64_t WORDS[] = {0, 100003, 1, 8191, 8193};
    return WORDS[(sender + 2 * receiver) % COUNT_OF(WORDS)];
}

static float word_at(int sender, int receiver, int64_t i)
{
    return (float)(i * 64 + (int64_t)sender * 8 + receiver);
}

static void begin_exchange(arena *memory, sb_context *context, exchange *x)
{
    MUST(exchange_init(memory, context, x));
    for (int peer = 0; peer < world->size; peer++) {
        exchange_claim(x, HOME, peer, block_words(world->rank, peer));
        exchange_claim(x, OWNER, peer, block_words(peer, world->rank));
    }
    MUST(exchange_reserve(memory, x));
    for (int peer = 0; peer < world->size; peer++) {
        float *block = exchange_take(x, HOME, peer, block_words(world->rank, peer));
        for (int64_t i = 0; i < block_words(world->rank, peer); i++) {
            block[i] = word_at(world->rank, peer, i);
        }
    }
    MUST(exchange_begin(x, HOME, DOING_OTHER));
}

static int64_t count_wrong_words(exchange *x)
{
    int64_t wrong = 0;
    MUST(exchange_end(x));
    exchange_rewind(x);
    for (int peer = 0; peer < world->size; peer++) {
        const float *block = exchange_take(x, OWNER, peer, block_words(peer, world->rank));
        for (int64_t i = 0; i < block_words(peer, world->rank); i++) {
            wrong += block[i] != word_at(peer, world->rank, i);
        }
    }
    return wrong;
}

/* A long sum, which takes two rounds, lies between two exchanges. The last begun is ended first. */
static int64_t count_wrong_values(sb_context *context)
{
    enum { COUNT = 70001 };
    SCOPED_ARENA(memory);
    exchange before;
    exchange after;
    transfer sum;
    float *terms = NEW(float, COUNT);
    float *sums = NEW(float, COUNT);
    for (int i = 0; i < COUNT; i++) {
        terms[i] = (float)(i + world->rank);
    }
    begin_exchange(&memory, context, &before);
    MUST(comm_sum_begin(context, DOING_OTHER, terms, sums, COUNT, &sum));
    begin_exchange(&memory, context, &after);
    int64_t wrong = count_wrong_words(&after);
    MUST(transfer_end(&sum));
    int sum_of_ranks = world->size * (world->size - 1) / 2;
    for (int i = 0; i < COUNT; i++) {
        wrong += sums[i] != (float)(i * world->size + sum_of_ranks);
    }
    return wrong + count_wrong_words(&before);
}

static void long_messages_arrive_whole_whether_copied_once_or_twice(void)
{
    for (int copies = 1; copies <= 2; copies++) {
        if (copies == 2 && is_last_rank()) {
            setenv("SHARDBAG_SINGLE_COPY", "0", true);
        }
        sb_context *context = join_all();
        unsetenv("SHARDBAG_SINGLE_COPY");
        CU_ASSERT_EQUAL(count_wrong_values(context), 0);
        sb_context_destroy(context);
    }
}

static void ranks_in_different_collectives_all_fail(void)
{
    int64_t value = 0;
    if (world->size == 1) {
        return;
    }
    ignore_leaks(true);
    sb_context *context = join_all();
    sb_status status =
        is_last_rank() ? comm_barrier(context) : comm_reduce_ints(context, COMM_SUM, &value, 1);
    ASSERT_FAILS(status, SB_ERROR_COMMUNICATION, "it is in another collective");
    sb_context_destroy(context);
    ignore_leaks(false);
}

/* The dead rank leaves a child behind, as one with a data loader would. */
static void a_wait_for_a_rank_that_was_killed_fails_before_the_timeout(void)
{
    const char *name = name_from(random_tag());
    sb_context_options options = {sizeof options, .timeout_s = 20};
    sb_context *context = NULL;
    int test_is_over[2];
    CU_ASSERT_FATAL(pipe(test_is_over) == 0);
    pid_t child = fork();
    ignore_leaks(true);
    MUST(sb_context_create_shared(name, child == 0, 2, &options, &context));
    if (child == 0) {
        close(test_is_over[1]);
        _exit(fork() == 0 ? (int)read(test_is_over[0], &child, 1) : raise(SIGKILL));
    }
    ASSERT_FAILS(comm_barrier(context), SB_ERROR_COMMUNICATION, "rank 1 has ended");
    sb_context_destroy(context);
    ignore_leaks(false);
    close(test_is_over[0]);
    close(test_is_over[1]);
    waitpid(child, NULL, 0);
}

/* The sender's process lives on, as one that has taken over its number would. */
static void a_long_message_is_not_read_from_a_sender_that_has_left(void)
{
    enum { BYTES = 1 << 20 };
    char *data = NEW(char, BYTES);
    uint64_t request = 0;
    if (world->size == 1) {
        return;
    }
    ignore_leaks(true);
    sb_context *context = join_all();
    sb_transport *table = &context->transport;
    sb_request_state state = table->broadcast(table->self, data, BYTES, 0, &request);
    if (world->rank == 0) {
        sb_status_free(comm_transport_failed(context, "a test"));
        sb_context_destroy(context);
    }
    MUST(comm_barrier(world));
    while (world->rank > 0 && state == SB_REQUEST_PENDING) {
        state = table->test(table->self, request);
    }
    if (world->rank > 0) {
        CU_ASSERT_EQUAL(state, SB_REQUEST_FAILED);
        sb_context_destroy(context);
    }
    MUST(comm_barrier(world));
    ignore_leaks(false);
}

static void a_forked_child_may_destroy_the_context(void)
{
    sb_context *context = join_all();
    pid_t child = fork();
    if (child == 0) {
        sb_context_destroy(context);
        _exit(0);
    }
    waitpid(child, NULL, 0);
    usleep(is_last_rank() ? 150000 : 0); /* so that the others check who is still there */
    CU_ASSERT(!status_failed(comm_barrier(context)));
    sb_context_destroy(context);
}

static void bad_arguments_are_refused_and_a_lone_rank_times_out(void)
{
    sb_context_options brief = {sizeof brief, .timeout_s = 0.01};
    sb_context *context = NULL;
    char *long_name = memset(NEW(char, 82), 'n', 81);
    ASSERT_REFUSED(sb_context_create_shared(NULL, 0, 1, NULL, &context), "name is NULL");
    ASSERT_REFUSED(sb_context_create_shared(long_name, 0, 1, NULL, &context), "up to 80 bytes");
    ASSERT_REFUSED(sb_context_create_shared("n", 2, 2, NULL, &context), "no rank 2 among 2");
    ASSERT_REFUSED(sb_context_create_shared("n", 0, 1025, NULL, &context), "from 1 to 1024");
    ignore_leaks(true);
    for (int rank = 0; rank < 2; rank++) {
        ASSERT_FAILS(sb_context_create_shared(name_from(random_tag()), rank, 2, &brief, &context),
                     SB_ERROR_COMMUNICATION, "waited 0.01 s");
    }
    ignore_leaks(false);
}

const CU_TestInfo SHARED_MEMORY_TESTS[] = {
    TEST(long_messages_arrive_whole_whether_copied_once_or_twice),
    TEST(ranks_in_different_collectives_all_fail),
    TEST(a_wait_for_a_rank_that_was_killed_fails_before_the_timeout),
    TEST(a_long_message_is_not_read_from_a_sender_that_has_left),
    TEST(a_forked_child_may_destroy_the_context),
    TEST(bad_arguments_are_refused_and_a_lone_rank_times_out),
    CU_TEST_INFO_NULL,
};
