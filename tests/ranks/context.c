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

const CU_TestInfo CONTEXT_TESTS[] = {
    TEST(bad_options_on_one_rank_fail_all),
    TEST(a_collection_keeps_its_context_alive),
    TEST(what_a_failed_call_or_getenv_leaves_is_refused),
    CU_TEST_INFO_NULL,
};
