/* Threads within a rank. tests/ranks/collection.c also compares their results with the reference.
 */
#include <omp.h>
#include <sched.h>
#include <stdatomic.h>

#include "ranks/course.h"
#include "support/batches.h"

enum { THREADS = 3, SMALL_GRAIN = 50, PATIENCE_S = 20 };

static void the_tables_give_the_same_bits_on_any_number_of_threads(void)
{
    for (sb_dtype dtype = SB_FP32; dtype <= SB_BF16; dtype++) {
        sb_collection *first = course_tables(dtype, dtype);
        sb_matrix alone = course_run(first);
        for (int threads = 2; threads <= 5; threads += 3) {
            use_threads(threads, SMALL_GRAIN);
            CU_ASSERT(have_same_bits(course_run(course_tables_like(first)), alone));
        }
        use_threads(1, USUAL_GRAIN);
    }
}

static const kernel_set *real_kernels;
static bool has_swept;

static float note_sweep(sb_matrix gradient, range rows, swept_list features, float scale,
                        caching how)
{
    has_swept = true;
    return real_kernels->sweep(gradient, rows, features, scale, how);
}

/* Two steps on bags of three ids, of which key "a" repeats some and key "b" none. */
static sb_matrix run_with_no_empty_bag(int threads, double gradient_scale)
{
    enum { SAMPLES = 60, BAG = 3, BAGS = 2 * SAMPLES, IDS = BAGS * BAG };
    static const char *const keys[] = {"a", "b"};
    const sb_table tables[] = {
        {sizeof(sb_table), "sums", IDS, 40, keys, 2, .sharding = SB_SHARDING_COLUMN_WISE},
        {sizeof(sb_table), "means", IDS, 7, keys, 2, SB_POOLING_MEAN,
         .sharding = SB_SHARDING_DATA_PARALLEL}};
    int64_t lengths[BAGS];
    int64_t ids[IDS];
    for (int i = 0; i < IDS; i++) {
        lengths[i / BAG] = BAG;
        ids[i] = i < IDS / 2 ? i % (7 * BAG) : i;
    }
    sb_batch *batch = batch_of((sb_batch_arrays){sizeof(sb_batch_arrays), keys, 2,
                                                 .lengths = {lengths, BAGS, SB_INT64},
                                                 .values = {ids, IDS, SB_INT64}});
    use_threads(threads, SMALL_GRAIN);
    sb_collection *c = new_collection(world, tables, 2, (sb_optimizer){.lr = 0.1}, SB_DEDUP_ON);
    use_threads(1, USUAL_GRAIN);
    sb_matrix pooled = new_matrix(SAMPLES, sb_collection_width(c));
    sb_matrix gradient = pooled;
    gradient.data = roll_floats(&(dice){.seed = (uint64_t)world->rank}, SAMPLES * pooled.stride);
    for (int step = 0; step < 2; step++) {
        sb_lookup_options options = {sizeof options, .gradient_scale = gradient_scale};
        sb_lookup *l = NULL;
        MUST(sb_lookup_begin_with(c, batch, &options, &l));
        MUST(sb_lookup_wait(l, pooled));
        MUST(sb_lookup_backward(l, gradient));
        MUST(sb_collection_step(c));
    }
    return pooled;
}

static void one_thread_sweeps_the_gradient_to_the_same_bits_as_several_reduce_it(void)
{
    kernel_set noting = *(real_kernels = world->kernels);
    noting.sweep = note_sweep;
    world->kernels = &noting;
    const double scales[] = {1, 0.3};
    for (int i = 0; i < COUNT_OF(scales); i++) {
        has_swept = false;
        sb_matrix shared = run_with_no_empty_bag(THREADS, scales[i]);
        CU_ASSERT_FALSE(has_swept);
        CU_ASSERT(have_same_bits(run_with_no_empty_bag(1, scales[i]), shared) && has_swept);
    }
    world->kernels = real_kernels;
}

static _Atomic unsigned pooling_threads;
static _Atomic unsigned updating_threads;
static double deadline;

/* Holds each thread in its first task until all have one, so that one cannot take every task. */
static void meet(_Atomic unsigned *arrived)
{
    atomic_fetch_or(arrived, 1U << omp_get_thread_num());
    while (*arrived != (1U << THREADS) - 1 && clock_seconds() < deadline) {
        sched_yield();
    }
}

static void meet_and_pool(sb_matrix out, const parameters *table, bag_list bags, caching how)
{
    meet(&pooling_threads);
    real_kernels->pool(out, table, bags, how);
}

static void meet_and_update(const parameters *p, const optimizer_step *step,
                            const row_gradients *work)
{
    meet(&updating_threads);
    real_kernels->update_rows(p, step, work);
}

static void one_table_spreads_over_all_threads(void)
{
    enum { ROWS = 200 };
    static const char *const key[] = {"t"};
    int64_t ids[ROWS];
    for (int row = 0; row < ROWS; row++) {
        ids[row] = row;
    }
    sb_table table = {sizeof table, "t", ROWS, 16, .sharding = SB_SHARDING_ROW_WISE};
    use_threads(THREADS, SMALL_GRAIN);
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_OFF);
    use_threads(1, USUAL_GRAIN);

    kernel_set meeting = *(real_kernels = world->kernels);
    meeting.pool = meet_and_pool;
    meeting.update_rows = meet_and_update;
    world->kernels = &meeting;
    deadline = clock_seconds() + PATIENCE_S;
    sb_matrix pooled = new_matrix(ROWS, table.dim);
    MUST(forward(c, one_id_bags(key, 1, ids, ROWS), pooled));
    MUST(sb_collection_backward(c, pooled));
    world->kernels = real_kernels;
    CU_ASSERT(pooling_threads == 7 && updating_threads == 7);
}

static void a_number_of_threads_is_checked_and_compared(void)
{
    sb_context *context = NULL;
    sb_context_options options = {sizeof options, .threads = is_last_rank() ? 257 : 1};
    ASSERT_REFUSED(new_context(&options, &context), "from 1 to 256 threads");
    if (world->size > 1) {
        options.threads = 1 + is_last_rank();
        ASSERT_REFUSED(new_context(&options, &context), "threads: rank 0 has 1");
    }
}

const CU_TestInfo THREAD_TESTS[] = {
    TEST(the_tables_give_the_same_bits_on_any_number_of_threads),
    TEST(one_thread_sweeps_the_gradient_to_the_same_bits_as_several_reduce_it),
    TEST(one_table_spreads_over_all_threads),
    TEST(a_number_of_threads_is_checked_and_compared),
    CU_TEST_INFO_NULL,
};
