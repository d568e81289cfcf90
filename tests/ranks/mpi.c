/* The MPI transport itself. This is the one suite that does not run on shared memory. */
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

/* The last rank then completes the barrier that the others have left behind. */
static void a_rank_that_does_not_come_is_waited_for_until_the_timeout(void)
{
    sb_context *context = NULL;
    sb_context_options options = {sizeof options, .timeout_s = 0.05};
    if (!is_last_rank()) {
        ignore_leaks(true);
        ASSERT_FAILS(sb_context_create(MPI_COMM_WORLD, &options, &context), SB_ERROR_COMMUNICATION,
                     "waited 0.05 s for other ranks");
        ignore_leaks(false);
        CU_ASSERT_PTR_NULL(context);
    }
    MUST(sb_context_agree(world, SB_OK));
    if (is_last_rank()) {
        MPI_Request request;
        MPI_Ibarrier(MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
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

static int64_t exchanges;

/* MPI's profiling interface lets a program stand between the library and MPI. */
int MPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    exchanges++;
    return PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                           recvtype, comm, request);
}

static void a_step_calls_mpi_ialltoallv_for_counts_ids_vectors_and_gradients(void)
{
    sb_table table = {sizeof table, "t", 9, 1, .sharding = SB_SHARDING_TABLE_WISE};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, SB_DEDUP_AUTO);
    sb_matrix pooled = new_matrix(1, 1);
    for (int step = 0; step < 2; step++) {
        exchanges = 0;
        MUST(forward(c, one_id_bags(&table.name, 1, (int64_t[]){4}, 1), pooled));
        MUST(sb_collection_backward(c, pooled));
    }
    CU_ASSERT_EQUAL(exchanges, 5); /* with the roll call that begins the backward */
}

const CU_TestInfo MPI_TESTS[] = {
    TEST(a_fortran_handle_gives_its_communicator_and_faults_stay_within_it),
    TEST(a_null_communicator_and_an_intercommunicator_are_refused),
    TEST(a_rank_that_does_not_come_is_waited_for_until_the_timeout),
    TEST(a_failure_of_mpi_is_named_and_breaks_the_context),
    TEST(a_step_calls_mpi_ialltoallv_for_counts_ids_vectors_and_gradients),
    CU_TEST_INFO_NULL,
};
