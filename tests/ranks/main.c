/* The suites that run under mpirun. */
#include "ranks/world.h"

extern const CU_TestInfo COLLECTION_TESTS[], FAULT_TESTS[], TRAFFIC_TESTS[], NETWORK_TESTS[],
    AUC_TESTS[];

sb_context *world;

static void destroy_collection(void *c)
{
    sb_collection_destroy(c);
}

sb_collection *new_collection(sb_context *context, const sb_table *tables, int64_t count,
                              sb_optimizer optimizer)
{
    optimizer.struct_size = sizeof optimizer;
    sb_collection_options options = {sizeof options, tables, count, &optimizer, .seed = 5};
    sb_collection *c = NULL;
    MUST(sb_collection_create(context, &options, &c));
    MUST(arena_defer(&test_memory, destroy_collection, c));
    return c;
}

sb_shard shard_at(const sb_collection *c, int64_t index)
{
    sb_shard description = {.struct_size = sizeof description};
    MUST(sb_collection_shard(c, index, &description));
    return description;
}

sb_matrix new_matrix(int64_t rows, int64_t columns)
{
    return matrix_of(NEW(float, rows *columns), rows, columns);
}

sb_status forward(sb_collection *c, sb_batch_arrays arrays, sb_matrix pooled)
{
    sb_batch *batch = NULL;
    MUST(sb_batch_create(&arrays, &batch));
    sb_status status = sb_collection_forward(c, batch, pooled);
    sb_batch_destroy(batch);
    return status;
}

sb_batch_arrays one_id_bags(const char *const *keys, int64_t key_count, const int64_t *ids,
                            int64_t sample_count)
{
    int64_t count = key_count * sample_count;
    int64_t *lengths = NEW(int64_t, count);
    int64_t *values = NEW(int64_t, count);
    for (int64_t i = 0; i < count; i++) {
        lengths[i] = 1;
        values[i] = ids[i % sample_count];
    }
    return (sb_batch_arrays){sizeof(sb_batch_arrays),
                             keys,
                             key_count,
                             {lengths, count, SB_INT64},
                             .values = {values, count, SB_INT64}};
}

int main(int argc, char **argv)
{
    const suite suites[] = {
        {"collection", COLLECTION_TESTS}, {"faults", FAULT_TESTS}, {"traffic", TRAFFIC_TESTS},
        {"network", NETWORK_TESTS},       {"auc", AUC_TESTS},      {0},
    };
    MPI_Init(&argc, &argv);
    MUST(sb_context_create(MPI_COMM_WORLD, NULL, &world));
    unsigned failures = run_suites(suites, world->rank != 0);
    sb_context_destroy(world);
    MPI_Finalize();
    return failures > 0;
}
