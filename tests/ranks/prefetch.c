/* Work that is done ahead: a batch sent during the step before its own, and sorting during waits.
 */
#include <fcntl.h>
#include <sched.h>
#include <unistd.h>

#include "embed/collection_private.h"
#include "ranks/course.h"

static void prefetch_and_spoil(sb_collection *c, int64_t step)
{
    sb_batch_arrays arrays = course_batch(step);
    MUST(sb_collection_prefetch(c, batch_of(arrays)));
    if (arrays.values.count > 0) {
        memset((void *)arrays.values.data, 0xff,
               (size_t)ints_bytes(arrays.values.type, arrays.values.count));
    }
}

static void prefetching_changes_no_bit_even_with_an_evaluation_between(void)
{
    sb_collection *c = course_tables(SB_FP32, SB_FP32);
    sb_matrix outputs = course_outputs(c);
    prefetch_and_spoil(c, 0);
    for (int64_t step = 0; step < COURSE_STEPS; step++) {
        MUST(sb_collection_forward(c, NULL, course_output(outputs, step)));
        prefetch_and_spoil(
            c, step + 1); /* the last is still in flight when the tables are destroyed */
        MUST(sb_collection_backward(c, course_output(outputs, step)));
        if (step % 2) {
            MUST(sb_collection_evaluate(c, batch_of(course_batch(99)),
                                        course_output(course_outputs(c), 0)));
        }
    }
    CU_ASSERT(have_same_bits(outputs, course_run(course_tables(SB_FP32, SB_FP32))));
}

static void a_fault_around_a_prefetch_fails_all_ranks_and_loses_no_step(void)
{
    sb_collection *c = course_tables(SB_FP32, SB_FP32);
    sb_matrix outputs = course_outputs(c);
    sb_matrix second = course_output(outputs, 1);
    sb_batch *next = batch_of(course_batch(1));
    ASSERT_REFUSED(sb_collection_forward(c, NULL, second), "the batch is NULL");
    MUST(forward(c, course_batch(0), course_output(outputs, 0)));
    ASSERT_REFUSED(sb_collection_prefetch(c, is_last_rank() ? NULL : next), "the batch is NULL");
    MUST(sb_collection_prefetch(c, next));
    ASSERT_REFUSED(sb_collection_prefetch(c, next), "prefetched already");
    MUST(sb_collection_backward(c, course_output(outputs, 0)));

    ASSERT_REFUSED(sb_collection_forward(c, NULL, is_last_rank() ? outputs : second),
                   "the output is");
    if (world->size > 1) {
        ASSERT_REFUSED(sb_collection_forward(c, is_last_rank() ? next : NULL, second),
                       "different collective calls");
    }
    MUST(sb_collection_forward(c, NULL, second));
    CU_ASSERT(
        have_same_bits(second, course_output(course_run(course_tables(SB_FP32, SB_FP32)), 1)));
}

static void do_nothing(const void *subject, task t)
{
    (void)subject;
    (void)t;
}

static int64_t one_unit(const void *subject, int64_t item)
{
    (void)subject;
    return 1 + item;
}

/* The ids are too many for MPI to send before their receiver has answered. */
static void a_teams_tasks_alone_bring_a_prefetched_batch_to_its_owner(void)
{
    enum { IDS = 100000, PATIENCE_S = 60 };
    static const char *const key[] = {"t"};
    sb_table table = {sizeof table, "t", 1, 1, .sharding = SB_SHARDING_TABLE_WISE};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF);
    MUST(sb_collection_prefetch(c, batch_of(one_id_bags(key, 1, NEW(int64_t, IDS), IDS))));
    const transfer *ids = &c->prefetched->route.ids.at[HOME]->transfer;
    CU_ASSERT(transfer_is_pending(ids));
    for (double start = clock_seconds();
         transfer_is_pending(ids) && clock_seconds() - start < PATIENCE_S;) {
        team_run(c->team, (task_list){do_nothing, one_unit, .item_count = 1});
    }
    CU_ASSERT(!transfer_is_pending(ids));
}

/* The last rank comes only once the first has told it, behind the library's back, that it has
 * sorted. */
static bool (*sort_some)(void *);
static const char *signal_path;

static bool sort_and_tell(void *collection)
{
    bool has_sorted = sort_some(collection);
    if (!has_sorted) {
        close(creat(signal_path, S_IRUSR | S_IWUSR));
    }
    return has_sorted;
}

static void a_rank_that_waits_sorts_for_its_update_and_changes_no_bit(void)
{
    sb_collection *idle = course_tables(SB_FP32, SB_FP32);
    collection_idle_in_waits(idle);
    signal_path = common_path("sorted");
    sb_collection *c = course_tables(SB_FP32, SB_FP32);
    sb_matrix outputs = course_outputs(c);
    MUST(forward(c, course_batch(0), course_output(outputs, 0)));
    if (world->rank == 0 && world->size > 1) {
        sort_some = world->spare.do_some;
        world->spare.do_some = sort_and_tell;
    } else if (world->rank > 0 && is_last_rank()) {
        while (access(signal_path, F_OK) != 0) {
            sched_yield();
        }
    }
    MUST(sb_collection_backward(c, course_output(outputs, 0)));
    CU_ASSERT(world->rank > 0 || world->size == 1 || c->owner.unsorted_count == 0);
    MUST(forward(c, course_batch(1), course_output(outputs, 1)));
    CU_ASSERT(have_same_bits(course_output(outputs, 1), course_output(course_run(idle), 1)));
}

const CU_TestInfo PREFETCH_TESTS[] = {
    TEST(prefetching_changes_no_bit_even_with_an_evaluation_between),
    TEST(a_fault_around_a_prefetch_fails_all_ranks_and_loses_no_step),
    TEST(a_teams_tasks_alone_bring_a_prefetched_batch_to_its_owner),
    TEST(a_rank_that_waits_sorts_for_its_update_and_changes_no_bit),
    CU_TEST_INFO_NULL,
};
