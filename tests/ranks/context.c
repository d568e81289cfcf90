/* Contexts on the caller's own communicators. */
#include "comm/collective.h"
#include "ranks/world.h"

/* The even ranks and the odd ones. */
static MPI_Comm own_half(void)
{
    MPI_Comm half;
    MPI_Comm_split(MPI_COMM_WORLD, world->rank % 2, world->rank, &half);
    return half;
}

static void a_fortran_handle_gives_its_communicator_and_faults_stay_within_it(void)
{
    MPI_Comm half = own_half();
    sb_context *context = NULL;
    MUST(sb_context_create_fortran(MPI_Comm_c2f(half), NULL, &context));
    MPI_Comm_free(&half);
    CU_ASSERT_EQUAL(sb_context_rank(context), world->rank / 2);
    CU_ASSERT_EQUAL(sb_context_size(context), (world->size + 1 - world->rank % 2) / 2);

    sb_code code = world->rank == 0 ? SB_ERROR_IO : SB_SUCCESS;
    sb_status agreed = sb_context_agree(context, sb_status_create(code, "my own fault"));
    if (world->rank % 2 == 0) {
        ASSERT_FAILS(agreed, SB_ERROR_IO, "my own fault");
    } else {
        MUST(agreed);
    }
    sb_context_destroy(context);
}

static void a_null_communicator_and_an_intercommunicator_are_refused(void)
{
    sb_context *context = world;
    ASSERT_REFUSED(sb_context_create(MPI_COMM_NULL, NULL, &context), "MPI_COMM_NULL");
    CU_ASSERT_PTR_NULL(context);
    if (world->size > 1) {
        MPI_Comm half = own_half();
        MPI_Comm both;
        ignore_leaks(true);
        MPI_Intercomm_create(half, 0, MPI_COMM_WORLD, 1 - world->rank % 2, 0, &both);
        ignore_leaks(false);
        ASSERT_REFUSED(sb_context_create(both, NULL, &context), "MPI_Intercomm_merge");
        MPI_Comm_free(&both);
        MPI_Comm_free(&half);
    }
}

static void bad_options_on_one_rank_fail_all(void)
{
    sb_context *context = NULL;
    sb_context_options options = {sizeof options, .timeout_s = is_last_rank() ? -1 : 0};
    ASSERT_REFUSED(sb_context_create(MPI_COMM_WORLD, &options, &context), "must not be negative");
    options = (sb_context_options){.struct_size = is_last_rank() ? 0 : sizeof options};
    ASSERT_REFUSED(sb_context_create(MPI_COMM_WORLD, &options, &context), "has struct_size 0");
    CU_ASSERT_PTR_NULL(context);
}

/* The last rank then completes the barrier that the others have left behind. */
static void a_rank_that_does_not_come_is_waited_for_until_the_timeout(void)
{
    sb_context *context = NULL;
    sb_context_options options = {sizeof options, .timeout_s = 0.05};
    if (!is_last_rank()) {
        ASSERT_FAILS(sb_context_create(MPI_COMM_WORLD, &options, &context), SB_ERROR_COMMUNICATION,
                     "waited 0.05 s for other ranks");
        CU_ASSERT_PTR_NULL(context);
    }
    MUST(sb_context_agree(world, SB_OK));
    if (is_last_rank()) {
        transfer t;
        MUST(transfer_open(world, DOING_WAIT, &t));
        MUST(transfer_begun(&t, MPI_Ibarrier(MPI_COMM_WORLD, &t.request), 0));
        MUST(transfer_end(&t));
    }
}

static void a_failure_of_mpi_is_named_and_breaks_the_context(void)
{
    sb_context broken = *world;
    int value = 0;
    ASSERT_FAILS(comm_broadcast(&broken, world->size, &value, sizeof value), SB_ERROR_COMMUNICATION,
                 "MPI failed in");
    ASSERT_FAILS(sb_context_agree(&broken, SB_OK), SB_ERROR_COMMUNICATION, "MPI failed in");
}

static void a_collection_keeps_its_context_alive(void)
{
    sb_context *context = NULL;
    sb_table table = {sizeof table, "t", 9, 1, .init_scale = 1};
    MUST(sb_context_create(MPI_COMM_WORLD, NULL, &context));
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
    TEST(a_fortran_handle_gives_its_communicator_and_faults_stay_within_it),
    TEST(a_null_communicator_and_an_intercommunicator_are_refused),
    TEST(bad_options_on_one_rank_fail_all),
    TEST(a_rank_that_does_not_come_is_waited_for_until_the_timeout),
    TEST(a_failure_of_mpi_is_named_and_breaks_the_context),
    TEST(a_collection_keeps_its_context_alive),
    TEST(what_a_failed_call_or_getenv_leaves_is_refused),
    CU_TEST_INFO_NULL,
};
