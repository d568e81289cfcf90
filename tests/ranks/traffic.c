/* What a step sends, counted through MPI's profiling interface. */
#include "ranks/world.h"

enum { DIM = 8, ROWS = 84 };

static int64_t sent_words;
static int64_t exchanges;
static int64_t other_collectives;

int MPI_Ialltoallv(const void *sendbuf, const int sendcounts[], const int sdispls[],
                   MPI_Datatype sendtype, void *recvbuf, const int recvcounts[],
                   const int rdispls[], MPI_Datatype recvtype, MPI_Comm comm, MPI_Request *request)
{
    int size = 0;
    MPI_Comm_size(comm, &size);
    for (int peer = 0; peer < size; peer++) {
        sent_words += sendcounts[peer];
    }
    exchanges++;
    return PMPI_Ialltoallv(sendbuf, sendcounts, sdispls, sendtype, recvbuf, recvcounts, rdispls,
                           recvtype, comm, request);
}

int MPI_Iallreduce(const void *sendbuf, void *recvbuf, int count, MPI_Datatype datatype, MPI_Op op,
                   MPI_Comm comm, MPI_Request *request)
{
    other_collectives++;
    return PMPI_Iallreduce(sendbuf, recvbuf, count, datatype, op, comm, request);
}

int MPI_Ibcast(void *buffer, int count, MPI_Datatype datatype, int root, MPI_Comm comm,
               MPI_Request *request)
{
    other_collectives++;
    return PMPI_Ibcast(buffer, count, datatype, root, comm, request);
}

int MPI_Ibarrier(MPI_Comm comm, MPI_Request *request)
{
    other_collectives++;
    return PMPI_Ibarrier(comm, request);
}

/* The words that all ranks together send in one step. */
static int64_t words_of_step(sb_collection *c, sb_batch_arrays batch, int64_t sample_count)
{
    sb_matrix pooled = new_matrix(sample_count, sb_collection_width(c));
    sent_words = exchanges = other_collectives = 0;
    MUST(forward(c, batch, pooled));
    MUST(sb_collection_backward(c, pooled));
    MPI_Allreduce(MPI_IN_PLACE, &sent_words, 1, MPI_INT64_T, MPI_SUM, MPI_COMM_WORLD);
    return sent_words;
}

static const char *const KEY[] = {"t"};

/* A bag of one id costs its end and its id, a vector back, and a gradient out. */
static int64_t words_of_bags(int64_t bags)
{
    return bags * (2 + 2 * DIM);
}

static sb_batch_arrays a_bag_for_each_row(void)
{
    int64_t ids[ROWS];
    for (int row = 0; row < ROWS; row++) {
        ids[row] = row;
    }
    return one_id_bags(KEY, 1, ids, ROWS);
}

static int64_t words_beyond_counts(sb_sharding sharding, sb_dedup dedup, sb_batch_arrays batch,
                                   int64_t sample_count)
{
    sb_table table = {sizeof table, "t", ROWS, DIM, .sharding = sharding};
    sb_collection *c = new_collection(world, &table, 1, (sb_optimizer){0}, dedup);
    int64_t counts = words_of_step(c, one_id_bags(KEY, 1, NULL, 0), 0);
    return words_of_step(c, batch, sample_count) - counts;
}

static void a_bag_that_many_samples_share_travels_once_and_an_unused_one_never(void)
{
    enum { SAMPLES = 1000, USED_BAGS = 5 };
    int64_t inverse[SAMPLES];
    for (int sample = 0; sample < SAMPLES; sample++) {
        inverse[sample] = sample % USED_BAGS;
    }
    sb_batch_arrays batch = a_bag_for_each_row();
    batch.stride_per_key_per_rank = (sb_ints){(int64_t[]){ROWS}, 1, SB_INT64};
    batch.inverse_keys = KEY;
    batch.inverse_key_count = 1;
    batch.inverse_indices = (sb_ints){inverse, SAMPLES, SB_INT64};
    CU_ASSERT_EQUAL(words_beyond_counts(SB_SHARDING_TABLE_WISE, SB_DEDUP_OFF, batch, SAMPLES),
                    words_of_bags((int64_t)USED_BAGS * (world->size - 1)));
}

static void bytes_sent_fall_with_the_duplication_of_a_plain_batch(void)
{
    enum { SAMPLES = 64 };
    int64_t ids[SAMPLES];
    for (int64_t distinct = SAMPLES; distinct > 0; distinct /= 4) {
        for (int64_t sample = 0; sample < SAMPLES; sample++) {
            ids[sample] = sample % distinct;
        }
        sb_batch_arrays batch = one_id_bags(KEY, 1, ids, SAMPLES);
        for (sb_dedup dedup = SB_DEDUP_AUTO; dedup <= SB_DEDUP_OFF; dedup++) {
            int64_t bags = dedup == SB_DEDUP_OFF ? SAMPLES : distinct;
            CU_ASSERT_EQUAL(words_beyond_counts(SB_SHARDING_TABLE_WISE, dedup, batch, SAMPLES),
                            words_of_bags(bags * (world->size - 1)));
        }
    }
}

/* Each rank sends each of its bags to one owner, unless it is that owner, so on any number of ranks
 * it sends less than it would to a single other one. */
static void row_wise_bytes_of_one_id_bags_do_not_grow_with_the_ranks(void)
{
    int64_t words =
        words_beyond_counts(SB_SHARDING_ROW_WISE, SB_DEDUP_OFF, a_bag_for_each_row(), ROWS);
    CU_ASSERT_EQUAL(words / world->size, words_of_bags(ROWS - ROWS / world->size));
}

/* Tables take the two shardings in turn. */
static void assert_collectives(sb_sharding first, sb_sharding second, int64_t exchange_count,
                               int64_t other_count)
{
    enum { TABLES = 200 };
    sb_table *tables = NEW(sb_table, TABLES);
    for (int t = 0; t < TABLES; t++) {
        tables[t] =
            (sb_table){sizeof *tables, NULL, ROWS, DIM, KEY, 1, .sharding = t % 2 ? second : first};
        MUST(arena_print(&test_memory, &tables[t].name, "t%d", t));
    }
    sb_optimizer rowwise = {.type = SB_OPTIMIZER_ROWWISE_ADAGRAD};
    for (int count = 2; count <= TABLES; count *= 100) {
        words_of_step(new_collection(world, tables, count, rowwise, SB_DEDUP_AUTO),
                      a_bag_for_each_row(), ROWS);
        CU_ASSERT_EQUAL(exchanges, exchange_count);
        CU_ASSERT_EQUAL(other_collectives, other_count);
    }
}

static void a_step_has_the_same_collectives_for_2_tables_and_200(void)
{
    assert_collectives(SB_SHARDING_TABLE_WISE, SB_SHARDING_ROW_WISE, 4, 5);
    assert_collectives(SB_SHARDING_COLUMN_WISE, SB_SHARDING_DATA_PARALLEL, 4 + (world->size > 1),
                       6);
}

const CU_TestInfo TRAFFIC_TESTS[] = {
    TEST(a_bag_that_many_samples_share_travels_once_and_an_unused_one_never),
    TEST(bytes_sent_fall_with_the_duplication_of_a_plain_batch),
    TEST(row_wise_bytes_of_one_id_bags_do_not_grow_with_the_ranks),
    TEST(a_step_has_the_same_collectives_for_2_tables_and_200),
    CU_TEST_INFO_NULL,
};
