/* A context's options and lifetime, and arguments that are NULL. */
#include "ranks/world.h"

static void bad_options_on_one_rank_fail_all(void)
{
    sb_context *context = NULL;
    sb_context_options options = {sizeof options, .timeout_s = is_last_rank() ? -1 : 0};
    ASSERT_REFUSED(new_context(&options, &context), "must not be negative");
    options = (sb_context_options){.struct_size = is_last_rank() ? 0 : sizeof options};
    ASSERT_REFUSED(new_context(&options, &context), "has struct_size 0");
    CU_ASSERT_PTR_NULL(context);
}

static void a_collection_keeps_its_context_alive(void)
{
    sb_context *context = NULL;
    sb_table table = {sizeof table, "t", 9, 1, .init_scale = 1};
    MUST(new_context(NULL, &context));
    sb_collection *c = new_collection(context, &table, 1, (sb_optimizer){0}, SB_DEDUP_AUTO);
    sb_context_destroy(context);
    sb_matrix pooled = new_matrix(1, 1);
    MUST(forward(c, one_id_bags(&table.name, 1, (int64_t[]){4}, 1), pooled));
    CU_ASSERT(pooled.data[0] != 0);
}

static void what_a_failed_call_or_getenv_leaves_is_refused(void)
{
    sb_job *job = NULL;
    sb_batch *batch = NULL;
    sb_suggestion *suggestion = NULL;
    sb_job_options job_options = {sizeof job_options, .setting_count = 1};
    sb_suggestion_options data = {sizeof data, "clicks.csv", .setting_count = 1};
    sb_train_result trained = {.struct_size = sizeof trained};
    sb_prepare_result prepared = {.struct_size = sizeof prepared};
    ASSERT_REFUSED(sb_job_load(NULL, NULL, &job), "the path is NULL");
    ASSERT_REFUSED(sb_job_load("job.yaml", &job_options, &job), "is 1, but there are 0");
    ASSERT_REFUSED(sb_suggestion_create(&data, &suggestion), "is 1, but there are 0");
    ASSERT_REFUSED(sb_train(world, job, NULL, &trained), "the job is NULL");
    ASSERT_REFUSED(sb_prepare(world, job, NULL, &prepared), "the job is NULL");
    ASSERT_REFUSED(sb_batch_read(NULL, &batch), "the path is NULL");
    ASSERT_REFUSED(sb_batch_write(batch, NULL, NULL), "the path is NULL");
    ASSERT_REFUSED(sb_dedup_parse(NULL, &(sb_dedup){0}), "the name is NULL");
    ASSERT_REFUSED(sb_sharding_parse(NULL, &(sb_sharding){0}), "the name is NULL");
    ASSERT_REFUSED(sb_export_dtype_parse(NULL, &(sb_export_dtype){0}), "the name is NULL");
    ASSERT_REFUSED(sb_duration_parse(NULL, &(double){0}), "the time is NULL");
}

/* The floats need several rounds through the staging buffers. */
static void an_all_reduce_combines_every_rank_in_place(void)
{
    enum { COUNT = 150001 };
    int rank = sb_context_rank(world);
    int size = sb_context_size(world);
    float *terms = new_matrix(1, COUNT).data;
    int64_t highest[] = {rank, -rank};
    for (int i = 0; i < COUNT; i++) {
        terms[i] = (float)(i + rank);
    }
    MUST(sb_context_all_reduce(world, terms, COUNT, SB_REDUCE_FLOAT, SB_REDUCE_SUM));
    MUST(sb_context_all_reduce(world, highest, 2, SB_REDUCE_INT64, SB_REDUCE_MAX));
    int sum_of_ranks = size * (size - 1) / 2;
    int wrong = 0;
    for (int i = 0; i < COUNT; i++) {
        wrong += terms[i] != (float)(i * size + sum_of_ranks);
    }
    CU_ASSERT_EQUAL(wrong, 0);
    CU_ASSERT(highest[0] == size - 1 && highest[1] == 0);
}

static void an_all_reduce_refuses_counts_that_differ(void)
{
    double terms[] = {1, 2};
    ASSERT_REFUSED(sb_context_all_reduce(world, terms, is_last_rank() ? -1 : 2, SB_REDUCE_DOUBLE,
                                         SB_REDUCE_SUM),
                   "cannot combine -1");
    if (sb_context_size(world) > 1) {
        ASSERT_REFUSED(sb_context_all_reduce(world, terms, is_last_rank() ? 1 : 2, SB_REDUCE_DOUBLE,
                                             SB_REDUCE_SUM),
                       "different all-reduces");
    }
    CU_ASSERT(terms[0] == 1 && terms[1] == 2);
}

const CU_TestInfo CONTEXT_TESTS[] = {
    TEST(bad_options_on_one_rank_fail_all),
    TEST(a_collection_keeps_its_context_alive),
    TEST(what_a_failed_call_or_getenv_leaves_is_refused),
    TEST(an_all_reduce_combines_every_rank_in_place),
    TEST(an_all_reduce_refuses_counts_that_differ),
    CU_TEST_INFO_NULL,
};
